// Finds out the exit status of a process that is not a child of this one.
#pragma once

#include <sys/types.h>

#include <optional>

#include "common/fd.h"

namespace mpitune {

class ExitWatch {
 public:
  // Must be made while the process still exists.
  explicit ExitWatch(pid_t pid);

  // Once it has ended: its status, as from waitpid. Before Linux 6.15 that is lost as soon as its parent has taken it.
  [[nodiscard]] std::optional<int> status() const;

 private:
  pid_t pid_;
  Fd pidfd_;
};

}  // namespace mpitune
