#pragma once

namespace mpitune {

// The body of the one process on each host that outlives the ranks. Its kParentChannel is a listening socket.
int run_host_helper();

}  // namespace mpitune
