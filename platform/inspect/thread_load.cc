#include "platform/inspect/thread_load.h"

#include <fmt/format.h>
#include <sched.h>

#include "common/files.h"

namespace mpitune {

std::vector<ThreadTimes> read_thread_times(pid_t process) {
  std::vector<ThreadTimes> threads;
  for (const std::string& id : list_folder(fmt::format("/proc/{}/task", process))) {
    const Strings figures = split(read_fact(fmt::format("/proc/{}/task/{}/schedstat", process, id)), " ");
    if (figures.size() < 2) continue;
    threads.push_back({static_cast<pid_t>(parse_integer(id).value_or(0)),
                       static_cast<uint64_t>(parse_integer(figures[0]).value_or(0)),
                       static_cast<uint64_t>(parse_integer(figures[1]).value_or(0))});
  }
  return threads;
}

CpuSet allowed_cpus(pid_t thread) {
  CpuSet cpus;
  std::array<cpu_set_t, CpuSet().size() / CPU_SETSIZE> mask{};
  if (sched_getaffinity(thread, sizeof mask, mask.data()) != 0) return cpus;
  for (size_t cpu = 0, left = CPU_COUNT_S(sizeof mask, mask.data()); left > 0; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof mask, mask.data())) continue;
    cpus.set(cpu);
    --left;
  }
  return cpus;
}

}  // namespace mpitune
