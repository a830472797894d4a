#include "tools/run/job_results.h"

#include <fcntl.h>

#include <filesystem>

#include "common/clock.h"
#include "common/error.h"
#include "common/files.h"
#include "common/hash.h"
#include "daemon/diagnosis/ending.h"
#include "daemon/diagnosis/ending_notice.h"
#include "daemon/diagnosis/final_checks.h"
#include "platform/host.h"
#include "tracing/convert.h"
#include "tracing/journal/file.h"
#include "tracing/journal/output_folder.h"
#include "tracing/report/file.h"

namespace mpitune {
namespace {

std::filesystem::file_time_type written_at(const std::string& path) {
  std::error_code missing;
  return std::filesystem::last_write_time(path, missing);
}

// For the folder and those that jobs get while it is taken: something that changes when a new run begins there.
std::map<std::string, std::string> run_stamps(const std::string& folder) {
  Strings folders = {folder};
  for (const auto& name : list_folder(folder)) {
    if (name.starts_with("job-")) folders.push_back(fmt::format("{}/{}", folder, name));
  }
  std::map<std::string, std::string> stamps;
  for (const auto& one : folders) {
    const std::string path = OutputFolder::exchange_path_in(one, "run");
    if (exists(path)) stamps[one] = fmt::format("{} {}", read_fact(path), written_at(path).time_since_epoch().count());
  }
  return stamps;
}

// A daemon outlives its killed ranks for a moment, to write their last events.
void await_daemons(const std::string& folder) {
  Stopwatch waited;
  for (Backoff backoff; waited.seconds() < 5 && OutputFolder::has_live_writer(folder);) backoff.pause();
}

// A later metadata of a rank replaces the earlier one, so the findings outlast any later conversion.
void add_to_first_rank(const Strings& journals, const std::vector<TimedFinding>& findings) {
  std::optional<std::pair<RankMetadata, std::string>> first;
  for (const auto& path : journals) {
    try {
      const Journal journal(path);
      for (const auto& [rank, metadata] : journal.ranks()) {
        if (journal.damage().empty() && metadata.exit_state != ExitState::kWithdrawn &&
            (!first || rank < first->first.rank))
          first = {metadata, path};
      }
    } catch (const std::exception&) {
      continue;  // the conversion names it
    }
  }
  if (!first) throw Error("cannot record the launcher's findings, because every journal is damaged");
  auto& [metadata, path] = *first;
  // The rank's clock may be another host's, and its part of the trace begins with its first span.
  const uint64_t start = metadata.spans.empty() ? metadata.last_seen : metadata.spans[0].begin;
  for (auto timed = findings.rbegin(); timed != findings.rend(); ++timed)
    metadata.findings.insert(metadata.findings.begin(), {start, timed->finding});
  const Fd file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!file) throw_errno("cannot write " + path);
  write_all(file.get(), journal_chunk(metadata));
}

// A report and a trace need a rank, so the launcher stands in for the first.
std::string write_launchers_journal(const std::string& folder, const LauncherRecord& launcher) {
  const HostMetadata host{
      .name = host_name({}), .run = random_token(), .wall_offset_ns = wall_offset_ns(), .origin = launcher.origin};
  RankMetadata metadata;
  metadata.program = launcher.program;
  metadata.mpi = "unknown";
  metadata.spans = {launcher.span};
  metadata.findings = launcher.findings;
  metadata.exit_state = launcher.exit_state;
  metadata.last_seen = launcher.span.end;
  OutputFolder output(folder, host.run, host.name, 0);
  replace_file(output.journal_path(), journal_header(host) + journal_chunk(metadata));
  output.seal();
  return output.path();
}

}  // namespace

JobResults::JobResults(std::string folder) : folder_(std::move(folder)), before_(run_stamps(folder_)) {}

std::string JobResults::ranks_folder() const {
  for (const auto& [folder, stamp] : run_stamps(folder_)) {
    if (!before_.contains(folder) || before_.at(folder) != stamp) return folder;
  }
  return "";
}

Findings JobResults::complete() const {
  const std::string folder = ranks_folder();
  if (folder.empty()) return {};
  await_daemons(folder);
  if (OutputFolder::journal_paths_in(folder).empty()) return {};
  std::optional<Conversion> conversion = convert_once(folder, examine_job);
  if (!conversion) return left_for_run(folder);
  std::erase_if(conversion->examined, [](const Finding& finding) { return finding.subject != kEndingSubject; });
  append(conversion->examined, conversion->losses);
  return conversion->examined;
}

bool JobResults::has_journals() const {
  const std::string folder = ranks_folder();
  return !folder.empty() && !OutputFolder::journal_paths_in(folder).empty();
}

std::optional<report::Report> JobResults::report() const {
  const std::string folder = ranks_folder();
  return folder.empty() ? std::nullopt : read_report_in(folder);
}

std::vector<report::FindingEntry> JobResults::reported() const { return report().value_or(report::Report()).findings; }

void JobResults::discard() const {
  if (const std::string folder = ranks_folder(); !folder.empty()) OutputFolder::discard(folder);
}

void JobResults::record(const LauncherRecord& launcher) const {
  if (launcher.findings.empty()) return;
  std::string folder = ranks_folder();
  const Strings journals = folder.empty() ? Strings() : OutputFolder::journal_paths_in(folder);
  if (journals.empty()) {
    folder = write_launchers_journal(folder_, launcher);
  } else {
    const Fd locked = OutputFolder::lock(folder);
    add_to_first_rank(journals, launcher.findings);
  }
  convert_folder(folder, true, examine_job);
}

}  // namespace mpitune
