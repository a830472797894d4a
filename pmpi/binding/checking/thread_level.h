// Checks that the threads which call MPI keep to the thread level that MPI_Init_thread provided.
#pragma once

#include "pmpi/binding/state/thread.h"

namespace mpitune {

// For a call that is not nested in another. Returns whether this thread's later calls must be checked too.
bool check_thread_level(const Arguments& arguments, Thread& thread);

}  // namespace mpitune
