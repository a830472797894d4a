// mpitune trace [--check | --format perfetto [--ranks LIST] [--from SECONDS] [--to SECONDS]] DIR
#include "common/files.h"
#include "daemon/diagnosis/final_checks.h"
#include "tools/command/commands.h"
#include "tracing/check/check.h"
#include "tracing/convert.h"
#include "tracing/perfetto/perfetto.h"

namespace mpitune {
namespace {

void make_trace(const std::string& folder) {
  if (is_regular_file(folder)) throw UsageError(folder + " is a file; give the job's output folder");
  for (const auto& loss : convert_folder(folder, false, examine_job).losses) print_finding(loss);
}

void make_perfetto_trace(const std::string& folder, const PerfettoSelection& selection) {
  if (!exists(folder + "/journals")) throw UsageError(folder + " has no journals; give the job's output folder");
  const bool is_in_order = selection.from >= 0 && selection.from < selection.to;
  if (!is_in_order) throw UsageError("--from must be 0 or more, and less than --to");
  fmt::print("{}\n", write_perfetto(folder, selection));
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
  CLI::Option* format = trace->add_option("--format", "otf2, the default, or perfetto for traces.pftrace")
                            ->check(CLI::IsMember({"otf2", "perfetto"}))
                            ->excludes(check);
  const auto selection = std::make_shared<PerfettoSelection>();
  const std::array narrowing = {
      trace->add_option("--ranks", selection->ranks, "For perfetto: only these ranks, such as 0-3,7"),
      trace->add_option("--from", selection->from, "For perfetto: from this many seconds after the job's start"),
      trace->add_option("--to", selection->to, "For perfetto: until this many seconds after the job's start")};
  trace->callback([=] {
    const auto path = place->as<std::string>();
    if (format->count() != 0 && format->as<std::string>() == "perfetto") return make_perfetto_trace(path, *selection);
    for (const CLI::Option* option : narrowing) {
      if (option->count() != 0) throw UsageError(option->get_name() + " needs --format perfetto");
    }
    if (check->count() != 0) return check_trace_at(path);
    make_trace(path);
    fmt::print("{0}/traces.otf2\n{0}/report.json\n", path);
  });
}

const Subcommand trace_command(60, add_trace_command);

}  // namespace
}  // namespace mpitune
