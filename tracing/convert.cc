#include "tracing/convert.h"

#include <filesystem>
#include <limits>

#include "common/error.h"
#include "common/files.h"
#include "tracing/analysis/report.h"
#include "tracing/journal/output_folder.h"
#include "tracing/otf2/trace_writer.h"

namespace mpitune {
namespace {

constexpr uint64_t kLargestAtJobEnd = uint64_t{256} << 20U;
constexpr double kSymbolSecondsAtJobEnd = 0.03;

uint64_t journal_bytes(const std::string& folder) {
  uint64_t bytes = 0;
  for (const auto& name : OutputFolder::journals_in(folder)) {
    const std::string path = fmt::format("{}/journals/{}", folder, name);
    if (is_regular_file(path)) bytes += std::filesystem::file_size(path);
  }
  return bytes;
}

Finding too_large(const std::string& folder, uint64_t bytes) {
  return {.id = "trace-incomplete",
          .severity = Severity::kNote,
          .message = fmt::format("the journals hold {}, too much to convert now", format_bytes(bytes)),
          .remedy = "mpitune trace " + shell_quote(folder)};
}

// At the job's end this would be noise, since hosts need not share the folder.
void note_missing_ranks(Job& job) {
  if (std::ssize(job.ranks) == job.size || job.ranks.begin()->second.note->spans.empty()) return;
  std::vector<int> missing;
  for (int rank = 0; rank < job.size; ++rank) {
    if (!job.ranks.contains(rank)) missing.push_back(rank);
  }
  job.add_finding({.id = "trace-incomplete",
                   .severity = Severity::kNote,
                   .message = "no journal has " + name_ranks(missing),
                   .remedy = "if their hosts kept journals of their own, copy those here and convert again",
                   .subject = "missing ranks"});
}

// Written beside its place first, so that a failure leaves the earlier trace whole.
std::unique_ptr<Overview> replace_trace(const Job& job, const SourcePlaces& places, const std::string& folder) {
  const TemporaryFolder draft(folder);
  auto overview = write_trace(job, places, draft.path());
  for (const char* name : {"/traces", "/traces.def", "/traces.marker", "/traces.otf2"}) {
    remove_tree(folder + name);
    if (rename((draft.path() + name).c_str(), (folder + name).c_str()) != 0)
      throw_errno("cannot write " + folder + name);
  }
  return overview;
}

}  // namespace

Conversion convert_folder(const std::string& folder, bool at_job_end, Findings (*examine)(const Job&)) {
  if (!exists(folder + "/journals")) throw Error(fmt::format("{} has no folder of journals", folder));
  const Fd locked = OutputFolder::lock(folder);
  Job job(folder);
  const bool wanted = !at_job_end || job.journals[0].host().wants_trace;
  const uint64_t bytes = journal_bytes(folder);
  const bool makes_trace = wanted && (!at_job_end || bytes <= kLargestAtJobEnd);
  Conversion conversion;
  if (examine != nullptr) conversion.examined = examine(job);
  for (const auto& finding : conversion.examined) job.add_finding(finding);
  if (wanted && !makes_trace) job.add_finding(too_large(folder, bytes));
  if (!at_job_end) note_missing_ranks(job);
  const SourcePlaces places(job, at_job_end ? kSymbolSecondsAtJobEnd : std::numeric_limits<double>::infinity());
  // First without the timeline, in case the trace fails or is not given the time.
  replace_file(folder + "/report.json", format_report(job, places, nullptr));
  std::vector<int> ranks;
  for (const auto& rank : job.ranks) ranks.push_back(rank.first);
  if (at_job_end) OutputFolder::mark_finished(folder, ranks);
  if (makes_trace)
    replace_file(folder + "/report.json", format_report(job, places, replace_trace(job, places, folder).get()));
  std::copy_if(job.findings.begin(), job.findings.end(), std::back_inserter(conversion.losses),
               [](const Finding& finding) { return finding.id == "trace-incomplete"; });
  return conversion;
}

}  // namespace mpitune
