// Asks hwloc, libfabric and UCX about this host, each in a process that can be killed.
#pragma once

#include "tuner/model/situation.h"

namespace mpitune {

// Returns after about `seconds` at the latest, whatever the libraries do.
Discovery discover_host(const MpiIdentity& mpi, const Variables& environment, double seconds);
// What all hosts have.
Discovery common_to(const std::vector<Discovery>& hosts);
// Turns off hwloc's GL component, which mistakes whatever listens on ports 6000 to 6009 for an X11 display.
Variables without_x11_probe(Variables environment);
// The port on which hwloc's X11 probe hangs, if it does and turning that probe off helps; else 0.
int hwloc_hang_port(const MpiIdentity& mpi, const Variables& environment);

// The main function of the helper process that asks one of these libraries.
int run_discovery();

}  // namespace mpitune
