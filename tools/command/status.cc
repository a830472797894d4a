// mpitune status DIR
#include "tools/status/status.h"

#include "tools/command/commands.h"

namespace mpitune {
namespace {

void add_status_command(CLI::App& app) {
  CLI::App* status = app.add_subcommand("status", "Show where the ranks of a running job are, and what they wait for");
  CLI::Option* folder = status->add_option("DIR", "The job's output folder")->required()->check(CLI::ExistingDirectory);
  status->callback([folder] {
    Strings silent;
    const JobView job = ask_for_status(folder->as<std::string>(), silent);
    fmt::print("{}", format_status(job, silent));
  });
}

const Subcommand status_command(43, add_status_command);

}  // namespace
}  // namespace mpitune
