// What a rank leaves open at its end.
#pragma once

#include "pmpi/binding/arguments.h"

namespace mpitune {

// `finalize` is the call to MPI_Finalize. In `strict` an unfinished request ends the job.
void check_leftovers(const Arguments& finalize);
void warn_of_exit();

}  // namespace mpitune
