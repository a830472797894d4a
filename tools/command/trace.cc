// mpitune trace [--check] DIR
#include "common/files.h"
#include "daemon/diagnosis/final_checks.h"
#include "tools/command/commands.h"
#include "tracing/check/check.h"
#include "tracing/convert.h"

namespace mpitune {
namespace {

void make_trace(const std::string& folder) {
  if (is_regular_file(folder)) throw UsageError(folder + " is a file; give the job's output folder");
  for (const auto& loss : convert_folder(folder, false, examine_job).losses) print_finding(loss);
}

void check_trace_at(const std::string& path) {
  const std::string anchor = is_regular_file(path) ? path : path + "/traces.otf2";
  if (!anchor.ends_with(".otf2")) throw UsageError(path + " is neither a job's output folder nor an .otf2 file");
  if (!exists(anchor)) make_trace(path);
  const TraceCheck check = check_trace(anchor);
  fmt::print("{}", format_check(check, anchor));
  if (!check.defects.empty()) throw Error("the trace has defects");
}

void add_trace_command(CLI::App& app) {
  CLI::App* trace =
      app.add_subcommand("trace", "Make traces.otf2 and report.json from a job's journals, or check a trace");
  CLI::Option* place = trace->add_option("DIR", "The job's output folder; with --check, also an .otf2 file")
                           ->required()
                           ->check(CLI::ExistingPath);
  CLI::Option* check =
      trace->add_flag("--check")->description("Validate the trace and list its defects; a missing trace is made first");
  trace->callback([place, check] {
    const auto path = place->as<std::string>();
    if (check->count() != 0) return check_trace_at(path);
    make_trace(path);
    fmt::print("{0}/traces.otf2\n{0}/report.json\n", path);
  });
}

const Subcommand trace_command(60, add_trace_command);

}  // namespace
}  // namespace mpitune
