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

}  // namespace mpitune
