// mpitune run -- LAUNCHER ARGS
#include "tools/run/run.h"

#include "tools/command/commands.h"
#include "tools/command/main.h"

namespace mpitune {
namespace {

void add_run_command(CLI::App& app) {
  CLI::App* command = app.add_subcommand(
      "run", "Run a job with libmpitune.so preloaded in every rank, and report if its launcher hangs");
  command->add_option("LAUNCHER", "After --, the launcher with its arguments and the program")->required();
  const auto fail_on = add_fail_on_option(*command, "Exit with 86 if a job that succeeds has a finding this severe");
  command->callback([fail_on] { run_job(launcher_words(), fail_on()); });
}

const Subcommand run_command(10, add_run_command);

}  // namespace
}  // namespace mpitune
