#include "common/environment.h"

#include <unistd.h>

#include <climits>

namespace mpitune {

Variables current_environment() { return parse_environment(environ); }

Variables parse_environment(char** entries) {
  Variables variables;
  for (char** entry = entries; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

std::string value_of(const Variables& variables, const std::string& name, const std::string& otherwise) {
  const auto found = variables.find(name);
  return found == variables.end() || found->second.empty() ? otherwise : found->second;
}

std::optional<int> integer_of(const Variables& variables, const std::string& name) {
  const auto number = parse_integer(value_of(variables, name));
  if (!number || *number < 0 || *number > INT_MAX) return std::nullopt;
  return static_cast<int>(*number);
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return any(prefixes, [text](std::string_view prefix) { return text.starts_with(prefix); });
}

void erase_prefixed(Variables& variables, std::initializer_list<std::string_view> prefixes) {
  std::erase_if(variables, [&](const auto& variable) { return starts_with_any(variable.first, prefixes); });
}

Strings assignments(const Variables& variables) {
  Strings lines;
  for (const auto& [name, value] : variables) lines.push_back(fmt::format("{}={}", name, value));
  return lines;
}

std::string export_line(const Variables& variables) {
  std::string line = "export";
  for (const auto& [name, value] : variables) line += fmt::format(" {}={}", name, shell_quote(value));
  return line;
}

std::string temporary_folder(const Variables& environment) {
  const std::string named = value_of(environment, "TMPDIR");
  return access(named.c_str(), W_OK) == 0 ? named : "/tmp";
}

}  // namespace mpitune
