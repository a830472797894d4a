// How a process ended that is not a child of this one.
#pragma once

#include <sys/types.h>

#include <optional>

#include "common/fd.h"

namespace mpitune {

class ExitWatch {
 public:
  // While the process is still there.
  explicit ExitWatch(pid_t pid);

  // Once it has ended: its status, as from waitpid. Before Linux 6.15 that is lost as soon as its parent has taken it.
  [[nodiscard]] std::optional<int> status() const;

 private:
  pid_t pid_;
  Fd pidfd_;
};

}  // namespace mpitune
