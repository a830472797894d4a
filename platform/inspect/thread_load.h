// How much CPU each thread of another process asks for, and where it may run.
#pragma once

#include <sys/types.h>

#include <bitset>
#include <cstdint>
#include <vector>

namespace mpitune {

using CpuSet = std::bitset<4096>;

struct ThreadTimes {
  pid_t thread = 0;
  uint64_t running_ns = 0;
  uint64_t queued_ns = 0;  // ready to run, while another thread had the CPU
};

// Since each thread began. Empty if the kernel keeps no scheduler statistics.
std::vector<ThreadTimes> read_thread_times(pid_t process);
CpuSet allowed_cpus(pid_t thread);

}  // namespace mpitune
