#include "tracing/convert.h"

#include <filesystem>

#include "common/error.h"
#include "common/files.h"
#include "tracing/analysis/report.h"
#include "tracing/journal/output_folder.h"
#include "tracing/otf2/trace_writer.h"

namespace mpitune {
namespace {

constexpr uint64_t kLargestAtJobEnd = uint64_t{256} << 20U;

uint64_t journal_bytes(const std::string& folder) {
  uint64_t bytes = 0;
  for (const auto& name : list_folder(folder + "/journals")) {
    const std::string path = fmt::format("{}/journals/{}", folder, name);
    if (is_regular_file(path)) bytes += std::filesystem::file_size(path);
  }
  return bytes;
}

// Written beside its place first, so that a failure leaves the earlier trace whole.
void replace_trace(const Job& job, const std::string& folder) {
  const TemporaryFolder draft(folder);
  write_trace(job, draft.path());
  for (const char* name : {"/traces", "/traces.def", "/traces.marker", "/traces.otf2"}) {
    remove_tree(folder + name);
    if (rename((draft.path() + name).c_str(), (folder + name).c_str()) != 0)
      throw_errno("cannot write " + folder + name);
  }
}

}  // namespace

Conversion convert_folder(const std::string& folder, bool at_job_end, Findings (*examine)(const Job&)) {
  if (!exists(folder + "/journals")) throw Error(fmt::format("{} has no folder of journals", folder));
  const Fd locked = OutputFolder::lock(folder);
  Job job(folder);
  const bool wanted = !at_job_end || job.journals[0].host().wants_trace;
  const uint64_t bytes = journal_bytes(folder);
  Conversion conversion{.has_trace = wanted && (!at_job_end || bytes <= kLargestAtJobEnd)};
  if (wanted && !conversion.has_trace) {
    job.findings.push_back(
        {.id = "trace-incomplete",
         .severity = Severity::kNote,
         .message = fmt::format("the journals hold {}, too much to convert now", format_bytes(bytes)),
         .remedy = "mpitune trace " + shell_quote(folder)});
  }
  if (examine != nullptr) conversion.examined = examine(job);
  for (const auto& finding : conversion.examined) job.add_finding(finding);
  replace_file(folder + "/report.json", format_report(job, Places(job, 1), nullptr));
  std::vector<int> ranks;
  for (const auto& rank : job.ranks) ranks.push_back(rank.first);
  if (at_job_end) OutputFolder::mark_finished(folder, ranks);
  if (conversion.has_trace) replace_trace(job, folder);
  std::copy_if(job.findings.begin(), job.findings.end(), std::back_inserter(conversion.losses),
               [](const Finding& finding) { return finding.id == "trace-incomplete"; });
  return conversion;
}

}  // namespace mpitune
