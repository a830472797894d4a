// Counts the communicators, groups, datatypes, operations and persistent requests that the program never frees.
#pragma once

#include "pmpi/binding/arguments.h"

namespace mpitune {

// For any call: after it has succeeded, and before it goes to the MPI.
void remember_new_object(const Arguments& arguments);
void forget_freed_object(const Arguments& arguments);
// The MPI has given a persistent request another handle.
void move_unfreed_request(Word old_handle, Word new_handle);

// At MPI_Finalize. A note for each line that has made a few, and a warning where they pile up.
void report_leaks();

}  // namespace mpitune
