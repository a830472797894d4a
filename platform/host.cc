#include "platform/host.h"

#include <netinet/in.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include "common/fd.h"
#include "common/files.h"
#include "common/sockets.h"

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

// With SO_REUSEADDR only a listener makes a bind fail. Reading /proc/net/tcp would cost every start 10 ms or more.
std::vector<int> listening_x11_ports() {
  std::vector<int> ports;
  for (int port = 6000; port <= 6009; ++port) {
    const Fd test(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    setsockopt(test.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (!bind_to(test.get(), ip_address("127.0.0.1", port)) && errno == EADDRINUSE) ports.push_back(port);
  }
  return ports;
}

}  // namespace mpitune
