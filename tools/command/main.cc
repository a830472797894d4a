#include "tools/command/main.h"

#include <CLI/CLI.hpp>

#include "common/debug_log.h"
#include "common/layout.h"
#include "common/log.h"
#include "platform/host.h"
#include "tools/command/commands.h"
#include "tools/doctor/examine.h"

namespace mpitune {

namespace {

std::multimap<int, void (*)(CLI::App&)>& subcommands() {
  static std::multimap<int, void (*)(CLI::App&)> by_place;
  return by_place;
}

Strings& words_for_launcher() {
  static Strings words;
  return words;
}

// Sets the launcher's words aside, and gives the number of arguments that the parser should see.
int take_launcher_words(const CLI::App& app, int argc, char** argv) {
  const auto named = app.get_subcommands([&](const CLI::App* one) { return argc > 1 && one->get_name() == argv[1]; });
  if (named.empty() || named[0]->get_option_no_throw("LAUNCHER") == nullptr) return argc;
  for (int i = 2; i < argc; ++i) {
    const std::string word = argv[i];
    if (word.starts_with('-') && word != "--") {
      const CLI::Option* option = named[0]->get_option_no_throw(word);
      if (option != nullptr && option->get_expected_min() > 0) ++i;
      continue;
    }
    const int first = word == "--" ? i + 1 : i;
    words_for_launcher().assign(argv + first, argv + argc);
    return first < argc ? first + 1 : i;
  }
  return argc;
}

}  // namespace

Subcommand::Subcommand(int place, void (*add)(CLI::App&)) { subcommands().emplace(place, add); }

const Strings& launcher_words() { return words_for_launcher(); }

std::function<std::optional<Severity>()> add_fail_on_option(CLI::App& command, const std::string& help) {
  const CLI::Option* option =
      command.add_option("--fail-on")->description(help)->check(CLI::IsMember({"note", "warning", "error"}));
  return [option] { return option->count() != 0 ? enum_named<Severity>(option->as<std::string>()) : std::nullopt; };
}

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
  if (argc == 2 && std::string_view(argv[1]) == kCheckOption) run_check();
  CLI::App app("Finds the MPI transport that works, and explains jobs that hang.", "mpitune");
  app.set_version_flag("--version", "mpitune " MPITUNE_VERSION);
  app.require_subcommand(1);
  for (const auto& subcommand : subcommands()) subcommand.second(app);
  Strings known;
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  if (argc > 1 && argv[1][0] != '-' && !has(known, argv[1])) {
    throw UsageError(fmt::format("{} is not one of {}{}", argv[1], join(known, ", "), did_you_mean(argv[1], known)));
  }
  start_debug_log({load_config(current_environment(), install_prefix()).settings.debug, argc > 1 ? argv[1] : "mpitune",
                   host_name({})});
  int status = 0;
  try {
    app.parse(take_launcher_words(app, argc, argv), argv);
  } catch (const CLI::RuntimeError& outcome) {
    status = outcome.get_exit_code();  // the subcommand has said why
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  if (std::fflush(stdout) != 0) throw_errno("cannot write the output");
  return status;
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
