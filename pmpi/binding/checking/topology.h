// The arguments of the calls that make and query topologies. MPIs accept some of these mistakes, or crash on them.
#pragma once

#include "pmpi/binding/arguments.h"
#include "pmpi/binding/state/thread.h"

namespace mpitune {

// For any call. What it finds is a warning.
void check_topology_arguments(const Arguments& arguments, Thread& thread);

}  // namespace mpitune
