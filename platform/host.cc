#include "platform/host.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include "common/files.h"

namespace mpitune {
namespace {

// The rest of the first line that starts with one of the labels. Reading all of /proc/cpuinfo is slow on a big host.
std::string labelled_line(const std::string& path, std::initializer_list<std::string_view> labels) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (starts_with_any(line, labels)) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "";
}

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

using CpuMask = std::array<cpu_set_t, 8>;

}  // namespace

std::vector<RdmaPort> HostFacts::active_rdma() const {
  std::vector<RdmaPort> ports = rdma;
  std::erase_if(ports, [](const RdmaPort& port) { return !port.active; });
  return ports;
}

std::string host_name(const Variables& environment) {
  return value_of(environment, "PMIX_HOSTNAME", system_names().nodename);
}

HostFacts read_host_facts(const Variables& environment) {
  struct statvfs shm {};
  statvfs("/dev/shm", &shm);
  rlimit locked{};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  const bool own_users = !contains(read_fact("/proc/self/uid_map"), "4294967295");
  return {
      .name = host_name(environment),
      .kernel = system_names().release,
      .processor = labelled_line("/proc/cpuinfo", {"model name", "CPU part", "cpu\t"}),
      .cpus = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)),
      .interfaces = list_interfaces(),
      .rdma = list_rdma_ports(),
      .has_gpu = exists("/dev/nvidiactl") || exists("/dev/kfd"),
      .shm_bytes = shm.f_blocks * shm.f_frsize,
      .shm_free_bytes = shm.f_bavail * shm.f_frsize,
      .locked_memory_limit = locked.rlim_cur,
      .confinement =
          fmt::format("userns={} seccomp={} yama={}", own_users, labelled_line("/proc/self/status", {"Seccomp:"}),
                      read_fact("/proc/sys/kernel/yama/ptrace_scope")),
  };
}

std::string own_cpus() {
  CpuMask mask{};
  std::vector<int> cpus;
  sched_getaffinity(0, sizeof mask, mask.data());
  for (size_t cpu = 0; cpu < sizeof mask * 8; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return format_ranges(cpus);
}

void run_on_any_cpu() {
  CpuMask mask{};
  for (size_t cpu = 0; cpu < sizeof mask * 8; ++cpu) CPU_SET_S(cpu, sizeof mask, mask.data());
  sched_setaffinity(0, sizeof mask, mask.data());  // the kernel narrows it to the job's cgroup
}

std::vector<int> listening_x11_ports(std::string_view tcp_table) {
  std::vector<int> ports;
  for (const auto& line : split(tcp_table, "\n")) {
    const Strings columns = split(line, " ");
    if (columns.size() < 4 || columns[3] != "0A") continue;
    const int64_t port = parse_integer(columns[1].substr(columns[1].find(':') + 1), 16).value_or(0);
    if (port >= 6000 && port <= 6009) add_once(ports, static_cast<int>(port));
  }
  return ports;
}

std::vector<int> listening_x11_ports() {
  std::string listeners;
  for (const char* path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    // Listeners come first, and the kernel takes milliseconds to walk its table of connections after them.
    std::ifstream table(path);
    std::string line;
    for (std::getline(table, line); std::getline(table, line) && contains(line, " 0A ");) listeners += line + "\n";
  }
  return listening_x11_ports(listeners);
}

}  // namespace mpitune
