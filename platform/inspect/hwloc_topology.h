// Asks hwloc about this host. That can hang, so only a process that can be killed may load a topology.
#pragma once

#include "platform/topology.h"

namespace mpitune {

// Reads the file `xml` instead of the host, if one is named.
Topology load_topology(const std::string& xml = "");

// Sockets, NUMA domains, level 3 caches and cores. `synthetic` describes another host, in hwloc's words.
CpuTree load_cpu_tree(const std::string& synthetic = "");
// The innermost node that has all these CPUs, or -1.
int node_holding(const CpuTree& tree, const std::string& cpus);

}  // namespace mpitune
