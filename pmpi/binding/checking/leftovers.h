// Reports the requests and windows that a rank leaves open at MPI_Finalize, and an exit without MPI_Finalize.
#pragma once

#include "pmpi/binding/arguments.h"

namespace mpitune {

// `finalize` is the call to MPI_Finalize. In strict mode an unfinished request ends the job.
void check_leftovers(const Arguments& finalize);
void warn_of_exit();

}  // namespace mpitune
