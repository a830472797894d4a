#include "protocol/messages.h"

namespace mpitune {

std::string FunctionTable::text() const {
  std::string lines;
  for (size_t i = 0; i < functions.size(); ++i)
    lines += fmt::format("{} {} {}\n", functions[i].name, name_of(functions[i].role), static_cast<int>(kinds.at(i)));
  return lines;
}

FunctionTable FunctionTable::parse(std::string_view text) {
  FunctionTable table;
  for (const auto& line : split(text, "\n")) {
    const Strings words = split(line, " ");
    table.functions.push_back({words.at(0), enum_named<Role>(words.at(1)).value_or(Role::kOther)});
    table.kinds.push_back(static_cast<CallKind>(parse_integer(words.at(2)).value_or(0)));
  }
  return table;
}

}  // namespace mpitune
