// The output folder, as seen from outside the job: finishes what the ranks left, and adds the launcher's findings.
#pragma once

#include <map>
#include <string>

#include "tracing/journal/metadata.h"
#include "tracing/report/report.h"

namespace mpitune {

// What is known of a job from its launcher alone.
struct LauncherRecord {
  std::string program;
  Span span;
  ExitState exit_state = ExitState::kFinalized;
  std::vector<TimedFinding> findings;
  JobOrigin origin;
};

class JobResults {
 public:
  // To be made before the job starts, to tell its results from earlier ones.
  explicit JobResults(std::string folder);

  // Where this job's ranks write, or "" if none has been seen to.
  [[nodiscard]] std::string ranks_folder() const;
  // Once the launcher has gone. Gives what the user has yet to be told.
  [[nodiscard]] Findings complete() const;
  [[nodiscard]] bool has_journals() const;
  [[nodiscard]] std::optional<report::Report> report() const;
  // The findings of the job's report. None if it has none.
  [[nodiscard]] std::vector<report::FindingEntry> reported() const;
  // Removes the results, if there are any.
  void discard() const;
  // Adds these to the results.
  void record(const LauncherRecord& launcher) const;

 private:
  std::string folder_;
  std::map<std::string, std::string> before_;
};

}  // namespace mpitune
