// Cheap facts about this host, none of which can hang.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/environment.h"
#include "platform/interfaces.h"
#include "platform/rdma.h"

namespace mpitune {

struct HostFacts {
  std::string name;
  std::string kernel;
  std::string processor;
  int cpus = 0;
  std::vector<Interface> interfaces;
  std::vector<RdmaPort> rdma;
  bool has_gpu = false;
  uint64_t shm_bytes = 0;
  uint64_t shm_free_bytes = 0;
  uint64_t locked_memory_limit = 0;
  std::string confinement;  // user namespace, seccomp and Yama, which decide whether CMA works
  MPITUNE_FIELDS(name, kernel, processor, cpus, interfaces, rdma, has_gpu, shm_bytes, shm_free_bytes,
                 locked_memory_limit, confinement)

  [[nodiscard]] std::vector<RdmaPort> active_rdma() const;
};

HostFacts read_host_facts(const Variables& environment);
// The launcher's name for the host if it gives one: ranks in containers of their own may each have another.
std::string host_name(const Variables& environment);
// The CPUs on which this thread may run, as ranges.
std::string own_cpus();
void run_on_any_cpu();
// The ports from 6000 to 6009 on which something listens.
std::vector<int> listening_x11_ports();

}  // namespace mpitune
