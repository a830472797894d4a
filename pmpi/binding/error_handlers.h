// In `strict`, a handler of ours stands in for MPI_ERRORS_ARE_FATAL, so that whatever the MPI itself refuses gets its
// source line too.
#pragma once

#include "pmpi/binding/arguments.h"

namespace mpitune {

void catch_errors_on(MPI_Comm comm);
void catch_errors_in(MPI_Win window);
// Whether the program has left this call's errors to end it.
bool errors_are_fatal(const Arguments& arguments);

int handle_get_errhandler(Arguments arguments);
int handle_set_errhandler(Arguments arguments);

}  // namespace mpitune
