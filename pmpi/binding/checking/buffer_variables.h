// Asks the daemon to compare a buffer with its variable, if it lies on the stack or among the program's globals.
#pragma once

#include "pmpi/binding/checking/call_buffers.h"

namespace mpitune {

// Each call site is asked about for its first few buffers, and then for each that is twice as large as any before.
void check_against_variable(const Arguments& arguments, const CallBuffer& buffer);

}  // namespace mpitune
