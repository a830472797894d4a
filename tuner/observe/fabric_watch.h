// Sees which transport an MPI really gets from UCX or libfabric. Settings are ignored at times, and MPI_T only
// echoes them.
#pragma once

#include <string>

#include "common/transport.h"

namespace mpitune {

// Hooks the MPI's modules that are loaded now; it may be repeated after more are. With `yield`, a poll that finds
// nothing calls on_idle.
void watch_fabric_libraries(bool yield);

enum class FabricLibrary { kNone, kUcx, kLibfabric };
// The one that the MPI has opened; libfabric if it has opened both.
FabricLibrary opened_fabric_library();
// What `library` has been seen to use, below the MPI's own `upper_layers`: with {"ch4"}, "ch4/ucx/tcp on eth0". A path
// is empty if it is not asked for or has not been seen.
Transport fabric_transport(FabricLibrary library, const Strings& upper_layers, bool intra_node, bool inter_node);

// An endpoint's transport, from the text of ucp_ep_print_info.
Transport parse_ucx_lanes(std::string_view text);

}  // namespace mpitune
