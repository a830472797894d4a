// Times a launcher until its first rank exists.
#pragma once

#include "common/clock.h"
#include "platform/inspect/launcher_state.h"
#include "tools/launcher/command_line.h"

namespace mpitune {

class LauncherWatch {
 public:
  LauncherWatch(pid_t root, const CommandLine& line);

  // To be called several times a second. Gives the standstill once it has lasted `limit` seconds.
  std::optional<Standstill> look(double limit);
  [[nodiscard]] bool saw_rank() const { return saw_rank_; }
  // For how long nothing has shown that a rank may exist.
  [[nodiscard]] double idle_seconds() const { return idle_seconds_; }
  // Reads the stack.
  [[nodiscard]] Finding explain(const Standstill& standstill) const;

 private:
  pid_t root_;
  LauncherKind kind_;
  std::string other_name_;
  bool saw_rank_ = false;
  Stopwatch idle_;
  double idle_seconds_ = 0;
};

// Whether the kernel gives the first NUMA node's list of CPUs a size of 0.
bool cpulist_is_empty();

}  // namespace mpitune
