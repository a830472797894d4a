// An MPI that spins while it waits starves the ranks that share its core. Such ranks yield the core when they are idle,
// and this tells the yield policy which call each thread is in. Other ranks pay nothing for it.
#pragma once

#include "pmpi/api/function.h"

namespace mpitune {

// After the MPI's own init, during which a rank yields whenever it is idle.
void start_yield_policy();

// For a call that is not nested in another. Returns whether this rank yields; if so, each of its calls must come here,
// and so take the slow path.
bool tell_yield_policy(const Function& function);

}  // namespace mpitune
