// Asks hwloc, libfabric and UCX about this host, each in a process that can be killed.
#pragma once

#include "tuner/policy/situation.h"

namespace mpitune {

Discovery discover_host(const MpiIdentity& mpi, const Variables& environment, double seconds);
// What all hosts have.
Discovery common_to(const std::vector<Discovery>& hosts);
// hwloc's GL component takes whatever listens on ports 6000 to 6009 for a display.
Variables without_x11_probe(Variables environment);
// The port on which hwloc's X11 probe hangs, if it does and turning that probe off helps; else 0.
int hwloc_hang_port(const MpiIdentity& mpi, const Variables& environment);

// The body of such a process.
int run_discovery();

}  // namespace mpitune
