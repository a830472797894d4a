// What `mpitune run` itself can tell of a job that has failed.
#pragma once

#include <optional>

#include "common/environment.h"
#include "common/finding.h"
#include "platform/inspect/launcher_state.h"

namespace mpitune {

struct Failure {
  std::string launcher;             // its name; "" if the command has none that mpitune knows
  int status = 0;                   // as from waitpid
  bool may_have_had_ranks = false;  // in `observe`, ranks that find nothing leave no folder
  bool was_cancelled = false;
  std::string error_output;         // the end of what the job wrote to stderr, where that is a file
  bool may_lack_call_back = false;  // it had to reach other hosts, and no rank was seen
  LikelyCause no_call_back;
  Variables environment;
};

// If the job has written a message that is known.
std::optional<Finding> explain_by_message(const Failure& failure);
// The last resort.
Finding explain_failure(const Failure& failure);

// Reads back what is added to this process's stderr from now on, if that is a file. A terminal or a pipe is left alone:
// standing between it and the job would change how the job's output behaves.
class ErrorOutput {
 public:
  ErrorOutput();
  // At most the last 64 KiB.
  [[nodiscard]] std::string added() const;

 private:
  int64_t start_ = -1;
};

}  // namespace mpitune
