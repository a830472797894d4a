// Which module a call comes from.
#pragma once

#include "platform/modules.h"

namespace mpitune {

// The helper is told of each module that holds a call site, so that it can name those in the records.
CodeAddress site_of(const void* address);
// An MPI may call its own public functions.
bool is_inside_mpi(const void* address);

}  // namespace mpitune
