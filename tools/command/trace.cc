// mpitune trace DIR
#include "tools/command/commands.h"
#include "tracing/convert.h"

namespace mpitune {
namespace {

void add_trace_command(CLI::App& app) {
  CLI::App* trace = app.add_subcommand("trace", "Make traces.otf2 and report.json from a job's journals");
  CLI::Option* folder = trace->add_option("DIR", "The job's output folder")->required()->check(CLI::ExistingDirectory);
  trace->callback([folder] {
    const auto path = folder->as<std::string>();
    for (const auto& loss : convert_folder(path, false).losses) print_finding(loss);
    fmt::print("{0}/traces.otf2\n{0}/report.json\n", path);
  });
}

const Subcommand trace_command(60, add_trace_command);

}  // namespace
}  // namespace mpitune
