// Judges whether a job's threads ask for more CPUs than they may use, from one interval on one host.
#pragma once

#include "common/finding.h"
#include "platform/inspect/thread_load.h"
#include "platform/launcher.h"

namespace mpitune {

// The figures are shares of the interval.
struct ThreadLoad {
  int rank = 0;
  CpuSet cpus;
  double running = 0;
  double queued = 0;
  double in_mpi = 0;

  [[nodiscard]] double demand() const { return std::min(running + queued, 1.0); }
  // A thread that spins in MPI is waiting for the others, and would not work faster on a core of its own.
  [[nodiscard]] bool is_busy() const { return demand() > 0.6 && in_mpi < 0.8; }
};
using ThreadLoads = std::vector<ThreadLoad>;

// Whether the job's own threads could explain a wait for one of `cpus`.
bool job_fills(const CpuSet& cpus, const ThreadLoads& loads);

// `threads-share-cores`, if ranks have several busy threads, and those have too few CPUs and do wait for them.
std::optional<Finding> explain_crowding(const ThreadLoads& loads, const CpuSet& host_cpus, LauncherKind launcher);

}  // namespace mpitune
