// Asks hwloc for the host's tree of CPUs in a process of its own, while the daemon goes on with its work.
#pragma once

#include "common/fd.h"
#include "common/process.h"
#include "platform/topology.h"

namespace mpitune {

class CpuTreeReader {
 public:
  void start();
  // Given once. Nothing if it is not there within `seconds`, or hwloc has failed.
  std::optional<CpuTree> take(double seconds);

 private:
  bool started_ = false;
  Fd answer_;
  std::optional<Child> child_;
};

// The other process.
int run_cpu_tree_reader();

}  // namespace mpitune
