#include "tools/export/export.h"

namespace mpitune {
namespace {

std::string double_quoted(const std::string& text, std::string_view special) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (contains(special, {&letter, 1})) quoted += '\\';
    quoted += letter == '\n' ? std::string("\\n") : std::string(1, letter);
  }
  return quoted + '"';
}

std::string mca_line(const std::string& name, const std::string& value) {
  constexpr std::string_view kPrefix = "OMPI_MCA_";
  // mca_base_env_list could carry the others, but it makes mpirun refuse every -x.
  if (!name.starts_with(kPrefix) || value.empty() || printable(value) != value) {
    return printable("# also needed, in the environment: " +
                     (value.empty() ? "unset " + name : export_line({{name, value}})));
  }
  return fmt::format("{} = {}", name.substr(kPrefix.size()), value);
}

std::string line_for(ExportFormat format, const std::string& name, const std::string& value) {
  switch (format) {
    case ExportFormat::kLmod:
      return value.empty() ? fmt::format("unsetenv(\"{}\")", name)
                           : fmt::format("setenv(\"{}\", {})", name, double_quoted(value, "\"\\"));
    case ExportFormat::kTcl:
      return value.empty() ? "unsetenv " + name : fmt::format("setenv {} {}", name, double_quoted(value, "\"\\$[]{}"));
    case ExportFormat::kMca:
      return mca_line(name, value);
    default:
      return value.empty() ? "unset " + name : export_line({{name, value}});
  }
}

}  // namespace

std::string export_settings(ExportFormat format, const Variables& settings, const Strings& remarks) {
  std::string text = format == ExportFormat::kTcl ? "#%Module1.0\n" : "";
  for (const auto& remark : remarks)
    text += fmt::format("{} {}.\n", format == ExportFormat::kLmod ? "--" : "#", printable(remark));
  for (const auto& [name, value] : settings) text += line_for(format, name, value) + "\n";
  return text;
}

}  // namespace mpitune
