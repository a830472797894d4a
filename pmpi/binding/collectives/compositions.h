// The algorithms, composed of the MPI's own calls on private communicators. A host's leader is its first rank.
#pragma once

#include "pmpi/binding/collectives/tuned_call.h"
#include "pmpi/binding/collectives/workspace.h"

namespace mpitune {

// The algorithm is one of the alternatives for the call's class, and the workspace has been acquired for it. The result
// is the MPI's error code, and no error handler has been called.
int run_composition(Algorithm algorithm, const TunedCall& call, Workspace& space);

}  // namespace mpitune
