// Keeps a job's record in MPITUNE_LOG current, from what this host has seen.
//
// Rank 0's host writes when MPI_Init returns, at a finding or a death, at growing intervals, and at the end, so the
// record stands even if the job is killed whole. Another host writes only what rank 0's cannot know.
#pragma once

#include <list>

#include "daemon/recorder/journal_writer.h"
#include "tracing/log/log_writer.h"

namespace mpitune {

class LogKeeper {
 public:
  LogKeeper(const Hello& job, const std::list<WatchedRank>& ranks, const JournalWriter& journal)
      : job_(job), ranks_(ranks), journal_(journal), writer_(job.settings.log) {}

  // This host is the one that has printed a finding.
  void note_finding() { ++findings_; }
  // Writes if that is due. It never waits.
  void look();
  // What the converter has made of the journals.
  void add(JobRecord from_report) { from_report_ = std::move(from_report); }
  // The job is over on this host. It may be called again, and writes only if there is news.
  void finish();

 private:
  [[nodiscard]] bool has_rank_0() const;
  [[nodiscard]] JobOutcome outcome() const;
  [[nodiscard]] Strings inferred_hosts() const;
  [[nodiscard]] bool has_something_to_tell(bool is_over) const;
  [[nodiscard]] report::Report report_so_far(const std::vector<RankMetadata>& ranks) const;
  JobRecord make_record();

  const Hello& job_;
  const std::list<WatchedRank>& ranks_;
  const JournalWriter& journal_;
  LogWriter writer_;
  double began_ = now_seconds();
  int findings_ = 0;
  std::optional<std::string> rdma_;
  std::optional<JobRecord> from_report_;
  // As of the last write.
  int findings_written_ = 0;
  JobOutcome outcome_written_ = JobOutcome::kRunning;
  std::optional<double> written_at_;
  double due_at_ = 0;
  std::string last_record_;
};

}  // namespace mpitune
