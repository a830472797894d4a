// Which resource a process has run out of. Pure.
#pragma once

#include <optional>

#include "platform/inspect/usage.h"

namespace mpitune {

struct ReachedLimit {
  std::string what;  // "the limit of 1024 open files (ulimit -n)"
  std::string remedy;
  MPITUNE_FIELDS(what, remedy)
};

// By a UsageWatch's `read_all`.
std::optional<ReachedLimit> reached_limit(const Usage& usage);

constexpr const char* kRaiseDescriptors =
    "ulimit -n $(ulimit -Hn)  # where the ranks start; or close files that the program has done with";
constexpr const char* kRaiseProcesses =
    "ulimit -u $(ulimit -Hu), or start fewer threads (OMP_NUM_THREADS); in a container, raise --pids-limit";
constexpr const char* kRaiseAddressSpace = "ulimit -v unlimited  # an MPI reserves far more address space than it uses";
constexpr const char* kRaiseLockedMemory = "ulimit -l unlimited, also for the scheduler's daemon (LimitMEMLOCK)";

}  // namespace mpitune
