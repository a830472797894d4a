// mpitune config
#include "common/layout.h"
#include "common/table.h"
#include "tools/command/commands.h"

namespace mpitune {
namespace {

void print_rule(const SiteRule& rule, const std::string& origin) {
  fmt::print("\nrule \"{}\" ({})\n", printable(rule.name), printable(origin));
  const auto line = [](const char* label, const std::string& text) {
    if (!text.empty()) fmt::print("  {:14} {}\n", label, printable(text));
  };
  line("if mpi", join(rule.mpi, " or "));
  line("if version", rule.version);
  line("if fabric", join(rule.fabric, " or "));
  line("if hosts", join(rule.hosts, " or "));
  line("if ranks", rule.ranks);
  line("if host_count", rule.host_count);
  for (const auto& assignment : assignments(rule.set)) line("set", assignment);
  line("pin", join(rule.pin, ", "));
  line("forbid", join(rule.forbid, ", "));
  for (const auto& candidate : rule.candidates)
    line("candidate", candidate.name + ": " + join(assignments(candidate.set), " "));
}

void show_config() {
  const Config config = load_config(current_environment(), install_prefix());
  std::vector<Strings> rows = {{"setting", "value", "from"}};
  for (const auto& row : setting_rows()) {
    const auto& [text, origin] = config.values.find(row.key)->second;
    rows.push_back({row.variable(), text.empty() ? "(none)" : text, origin});
  }
  fmt::print("{}", format_table(rows));
  for (size_t i = 0; i < config.settings.rules.size(); ++i)
    print_rule(config.settings.rules[i], config.rule_origins[i]);
  for (size_t i = 0; const Suppression& one : config.settings.suppressions) {
    const auto part = [](const char* label, const std::string& glob) { return glob.empty() ? "" : label + glob; };
    fmt::print("{}suppress {} ({})\n", i == 0 ? "\n" : "",
               printable(one.id + part(" at ", one.place) + part(" in ", one.function) + part(" of ", one.module)),
               printable(config.suppression_origins[i]));
    ++i;
  }
  require_sound(config);
}

void add_config_command(CLI::App& app) {
  app.add_subcommand("config", "Show each setting and rule, and where it came from")->callback(show_config);
}

const Subcommand config_command(70, add_config_command);

}  // namespace
}  // namespace mpitune
