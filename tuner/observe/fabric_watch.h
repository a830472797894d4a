// Sees which transport an MPI really gets from UCX or libfabric. Settings are ignored at times, and MPI_T only
// echoes them.
#pragma once

#include <string>

#include "common/transport.h"

namespace mpitune {

// Hooks the MPI's modules that are loaded now; it may be repeated after more are. With `yield`, a poll that finds
// nothing calls on_idle.
void watch_fabric_libraries(bool yield);
// "ucx", "ofi", or "" if the MPI has opened neither.
std::string transport_library();
// Such as PREFIX + "ucx/tcp on eth0". `library` picks one where the MPI has opened both.
Transport fabric_transport(const std::string& prefix, bool intra_node, bool inter_node, std::string library = "");

// An endpoint's transport, from the text of ucp_ep_print_info.
Transport parse_ucx_lanes(std::string_view text);

}  // namespace mpitune
