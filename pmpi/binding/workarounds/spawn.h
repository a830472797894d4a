// Keeps a spawned job as far ahead of its parent as it would be without mpitune.
#pragma once

#include "common/clock.h"
#include "pmpi/binding/arguments.h"

namespace mpitune {

// A child returns from MPI_Init a little later under mpitune. Where the child's host has fewer networks, Open MPI 4's
// TCP transport hangs if the parent is then the first to connect, since it calls from an address on the wrong one.
inline void let_children_catch_up([[maybe_unused]] const Arguments& arguments) {
#ifdef OPEN_MPI
  constexpr double kChildsDelay = 0.05;
  if (arguments.is(id::MPI_Comm_spawn) || arguments.is(id::MPI_Comm_spawn_multiple)) sleep_seconds(kChildsDelay);
#endif
}

}  // namespace mpitune
