// In strict mode, handlers of mpitune's stand in for MPI_ERRORS_ARE_FATAL, so that whatever the MPI itself refuses gets
// its source line too. Every error that would have reached the program, or a handler of its own, still does.
#pragma once

#include "pmpi/binding/state/communicators.h"

namespace mpitune {

struct Thread;

// Once, after MPI_Init.
void catch_fatal_errors();
void catch_errors_in(MPI_Win window);

ErrorHandling error_handling_of(MPI_Comm comm);
// Whether the program has left these errors to end it.
bool errors_are_fatal(const Communicator& communicator);
bool errors_are_fatal(const Arguments& arguments);

// For a call in which the thread's `deferred_error` was set. `status` is the MPI's, and the result is the program's.
MPITUNE_COLD int finish_deferred_error(Thread& thread, int status);

// After a successful MPI_*_get_errhandler: the program is given MPI_ERRORS_ARE_FATAL in place of a handler of ours.
void hide_our_error_handler(const Arguments& arguments);
// Before MPI_*_set_errhandler: the MPI is given a handler of ours in place of MPI_ERRORS_ARE_FATAL.
void substitute_our_error_handler(const Arguments& arguments);
// After it has succeeded.
void track_error_handler(const Arguments& arguments);

}  // namespace mpitune
