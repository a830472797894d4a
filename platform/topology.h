// What hwloc knows of this host. Loading it can hang, so only a process that can be killed may call this.
#pragma once

#include <string>
#include <vector>

#include "common/fields.h"
#include "platform/rdma.h"

namespace mpitune {

struct Topology {
  std::vector<RdmaPort> rdma;
  bool has_gpu = false;
  MPITUNE_FIELDS(rdma, has_gpu)
};

// Reads the file `xml` instead of the host, if one is named.
Topology load_topology(const std::string& xml = "");

enum class CpuLevel { kSocket, kNuma, kCache, kCore };
MPITUNE_ENUM_NAMES(CpuLevel, "socket", "numa", "cache", "core")

struct CpuNode {
  CpuLevel level = CpuLevel::kCore;
  int number = 0;    // hwloc's logical one
  int parent = -1;   // an earlier node, or -1 for the host
  std::string cpus;  // as ranges of the kernel's numbers
  MPITUNE_FIELDS(level, number, parent, cpus)
};
using CpuTree = std::vector<CpuNode>;

// Sockets, NUMA domains, level 3 caches and cores. `synthetic` describes another host, in hwloc's words.
CpuTree load_cpu_tree(const std::string& synthetic = "");
// The innermost node that has all these CPUs, or -1.
int node_holding(const CpuTree& tree, const std::string& cpus);

}  // namespace mpitune
