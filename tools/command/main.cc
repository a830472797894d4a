#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "common/layout.h"
#include "common/log.h"
#include "tools/command/commands.h"

namespace mpitune {

namespace {

std::map<int, void (*)(CLI::App&)>& subcommands() {
  static std::map<int, void (*)(CLI::App&)> by_place;
  return by_place;
}

}  // namespace

Subcommand::Subcommand(int place, void (*add)(CLI::App&)) { subcommands()[place] = add; }

void require_sound(const Config& config) {
  if (!config.problems.empty()) throw UsageError(join(config.problems, "\n"));
}

Config load_sound_config() {
  Config config = load_config(current_environment(), install_prefix());
  require_sound(config);
  return config;
}

namespace {

int run(int argc, char** argv) {
  CLI::App app("Finds the MPI transport that works, and explains start-ups that do not.", "mpitune");
  app.set_version_flag("--version", "mpitune " MPITUNE_VERSION);
  app.require_subcommand(1);
  for (const auto& subcommand : subcommands()) subcommand.second(app);
  Strings known;
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  if (argc > 1 && argv[1][0] != '-' && !has(known, argv[1])) {
    throw UsageError(fmt::format("{} is not one of {}{}", argv[1], join(known, ", "), did_you_mean(argv[1], known)));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  if (std::fflush(stdout) != 0) throw_errno("cannot write the output");
  return 0;
}

}  // namespace
}  // namespace mpitune

int main(int argc, char** argv) {
  try {
    return mpitune::run(argc, argv);
  } catch (const std::exception& error) {
    std::fflush(stdout);
    for (const auto& line : mpitune::split(error.what(), "\n")) mpitune::log_line("error: " + line);
    return dynamic_cast<const mpitune::UsageError*>(&error) != nullptr ? mpitune::kExitUsage : mpitune::kExitFailure;
  }
}
