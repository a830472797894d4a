#include "tracing/convert.h"

#include <filesystem>
#include <limits>

#include "common/error.h"
#include "common/files.h"
#include "tracing/analysis/efficiency.h"
#include "tracing/analysis/summary.h"
#include "tracing/analysis/timeline.h"
#include "tracing/journal/checkpoint.h"
#include "tracing/journal/output_folder.h"
#include "tracing/otf2/trace_writer.h"
#include "tracing/report/file.h"

namespace mpitune {
namespace {

constexpr uint64_t kLargestAtJobEnd = uint64_t{256} << 20U;

uint64_t journal_bytes(const std::string& folder) {
  uint64_t bytes = 0;
  for (const auto& path : OutputFolder::journal_paths_in(folder)) {
    if (is_regular_file(path)) bytes += std::filesystem::file_size(path);
  }
  return bytes;
}

Finding too_large(const std::string& folder, uint64_t bytes) {
  return {.id = "trace-incomplete",
          .severity = Severity::kNote,
          .message = fmt::format("no trace was written: converting {} of journals would delay the job's exit",
                                 format_bytes(bytes)),
          .remedy = "mpitune trace " + shell_quote(folder)};
}

// At the job's end this would be noise, since hosts need not share the folder.
void report_missing_ranks(Job& job) {
  if (std::ssize(job.ranks) == job.size || job.ranks.begin()->second.metadata->spans.empty()) return;
  std::vector<int> missing;
  for (int rank = 0; rank < job.size; ++rank) {
    if (!job.ranks.contains(rank)) missing.push_back(rank);
  }
  job.add_finding(
      {.id = "trace-incomplete",
       .severity = Severity::kNote,
       .message = fmt::format("no journal has the events of {}", name_ranks(missing)),
       .remedy = "if other hosts wrote their journals to a local folder, copy them here and run mpitune trace again",
       .subject = "missing ranks"});
}

// What the report takes from the events.
struct FromEvents {
  std::optional<report::Timeline> timeline;  // unless the daemons' samples cover more
  std::optional<ExactWaits> waits;
};

// The trace is written in a folder of its own first, so that a failure leaves the earlier one intact.
FromEvents replace_trace(const Job& job, const CallSites& sites, const std::string& folder) {
  const TemporaryFolder draft(folder);
  events::Stream stream(job, sites, draft.path());
  TimelineBuilder timeline(stream);
  WaitFinder waits(stream);
  stream.read({make_otf2_writer(stream, draft.path()).get(), &timeline, &waits});
  for (const char* name : {"/traces", "/traces.def", "/traces.marker", "/traces.otf2"}) {
    remove_tree(folder + name);
    if (rename((draft.path() + name).c_str(), (folder + name).c_str()) != 0)
      throw_errno("cannot write " + folder + name);
  }
  const bool has_samples =
      any(job.ranks, [](const auto& rank) { return !rank.second.metadata->profile.activity.empty(); });
  return {stream.is_partial() && has_samples ? std::nullopt : std::optional(timeline.result()), waits.result()};
}

// A long job can afford to look up more source lines before it exits.
double symbol_seconds_at_job_end(const Job& job) {
  const double run = static_cast<double>(working_time(*job.ranks.begin()->second.metadata).first) / 1e9;
  return std::clamp(run / 50, 0.03, 5.0);
}

JobRecord write_report(const Job& job, const CallSites& sites, FromEvents from_events, const std::string& folder) {
  report::Report report = summarise(job, sites, from_events.waits);
  if (from_events.timeline) report.timeline = std::move(from_events.timeline);
  replace_file(folder + "/report.json", report::to_json(report));
  return job_record_of(report);
}

Fd lock_journals(const std::string& folder) {
  if (!exists(folder + "/journals")) throw Error(fmt::format("{} has no folder of journals", folder));
  return OutputFolder::lock(folder);
}

bool report_is_current(const std::string& folder) {
  std::error_code missing;
  const auto reported = std::filesystem::last_write_time(folder + "/report.json", missing);
  if (missing) return false;
  Strings sources = OutputFolder::journal_paths_in(folder);
  sources.push_back(checkpoint_path(folder));
  return all(sources,
             [&](const std::string& path) { return std::filesystem::last_write_time(path, missing) <= reported; });
}

Conversion convert_locked(const std::string& folder, bool at_job_end, const Examine& examine) {
  Job job(folder);
  const bool wanted = !at_job_end || job.journals[0].host().wants_trace;
  const uint64_t bytes = journal_bytes(folder);
  const bool makes_trace = wanted && (!at_job_end || bytes <= kLargestAtJobEnd);
  Conversion conversion;
  if (examine) conversion.examined = examine(job);
  for (const auto& finding : conversion.examined) job.add_finding(finding);
  std::erase_if(conversion.examined, [&](const Finding& finding) { return job.suppresses(finding); });
  conversion.is_unwanted =
      at_job_end && job.first_host().keeps_only_findings && job.outcome == "completed" &&
      all(job.findings, [](const Finding& finding) { return finding.severity == Severity::kNote; });
  if (wanted && !makes_trace) job.add_finding(too_large(folder, bytes));
  if (!at_job_end) report_missing_ranks(job);
  const double symbol_seconds = at_job_end ? symbol_seconds_at_job_end(job) : std::numeric_limits<double>::infinity();
  const CallSites sites(job, conversion.is_unwanted ? 0 : symbol_seconds);
  // First without the events, in case the trace fails or the process is killed first.
  conversion.record = write_report(job, sites, {}, folder);
  std::vector<int> ranks;
  for (const auto& rank : job.ranks) ranks.push_back(rank.first);
  if (at_job_end) OutputFolder::mark_finished(folder, ranks);
  if (makes_trace && !conversion.is_unwanted)
    conversion.record = write_report(job, sites, replace_trace(job, sites, folder), folder);
  std::copy_if(job.findings.begin(), job.findings.end(), std::back_inserter(conversion.losses),
               [](const Finding& finding) { return finding.id == "trace-incomplete"; });
  return conversion;
}

}  // namespace

Conversion convert_folder(const std::string& folder, bool at_job_end, const Examine& examine) {
  const Fd locked = lock_journals(folder);
  return convert_locked(folder, at_job_end, examine);
}

std::optional<Conversion> convert_once(const std::string& folder, const Examine& examine) {
  const Fd locked = lock_journals(folder);
  if (report_is_current(folder)) return std::nullopt;
  return convert_locked(folder, true, examine);
}

std::optional<report::Report> read_report_in(const std::string& folder) {
  const auto text = read_file(folder + "/report.json", size_t{1} << 30U);
  return text ? std::optional(report::parse_report(*text, printable)) : std::nullopt;
}

}  // namespace mpitune
