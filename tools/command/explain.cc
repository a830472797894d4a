// mpitune explain [ID]
#include "tools/command/commands.h"
#include "tools/doctor/pages.h"

namespace mpitune {
namespace {

void add_explain_command(CLI::App& app) {
  CLI::App* command = app.add_subcommand("explain", "Say what a finding means and what to do, or list all findings");
  CLI::Option* id = command->add_option("ID", "The word in brackets, as in warning[transport-fallback]");
  command->callback([id] {
    try {
      fmt::print("{}", id->empty() ? list_of_findings() : page_of_finding(id->as<std::string>()));
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
  });
}

const Subcommand explain_command(65, add_explain_command);

}  // namespace
}  // namespace mpitune
