// Reads the transport in use out of Open MPI's private structures, since it has no call that tells.
#pragma once

#include <map>

#include "common/transport.h"

namespace mpitune {

void watch_open_mpi();
// A part is empty until a message has gone that way, or if the structures are not as expected.
Transport open_mpi_transport(bool intra_node, bool inter_node);
// Ranges of world ranks for each transport, of the peers that ob1 has reached.
std::map<std::string, std::string> open_mpi_peer_transports();

}  // namespace mpitune
