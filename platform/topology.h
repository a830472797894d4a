// A host's hardware as plain data, so that its users need not link hwloc. platform/inspect/ fills it in.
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

}  // namespace mpitune
