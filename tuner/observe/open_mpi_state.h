// Reads the transport in use out of Open MPI's private structures, since it has no call that tells.
#pragma once

#include "common/transport.h"

namespace mpitune {

void watch_open_mpi();
// A part is empty until a message has gone that way, or if the structures are not as expected.
Transport open_mpi_transport(bool intra_node, bool inter_node);

}  // namespace mpitune
