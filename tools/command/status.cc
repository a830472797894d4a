// mpitune status DIR
#include "tools/status/status.h"

#include "common/json.h"
#include "tools/command/commands.h"

namespace mpitune {
namespace {

void add_status_command(CLI::App& app) {
  CLI::App* status = app.add_subcommand("status", "Show where the ranks of a running job are, and what they wait for");
  CLI::Option* folder = status->add_option("DIR", "The job's output folder")->required()->check(CLI::ExistingDirectory);
  CLI::Option* json = status->add_flag("--json")->description("Print it as JSON");
  status->callback([folder, json] {
    const JobView job = ask_for_status(folder->as<std::string>());
    fmt::print("{}", *json ? dump(status_as_json(job), 2) + "\n" : format_status(job));
  });
}

const Subcommand status_command(43, add_status_command);

}  // namespace
}  // namespace mpitune
