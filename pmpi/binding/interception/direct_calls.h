// A program, or a tool in front of mpitune, may call PMPI_ functions itself. What it made, freed or completed that way
// would be missing from mpitune's tables, so those calls are led through the wrappers too.
#pragma once

#include <span>

namespace mpitune {

// Covers the modules that are loaded now. Both arrays are by function, and null for one that the MPI lacks.
void redirect_direct_calls(std::span<void* const> wrappers, std::span<void* const> next_functions);

// Whether some module can still bypass the wrappers: it was loaded later, or another tool behind mpitune
// wraps the function and must not get the call. It reads every module's imports, so it is not for each call.
bool has_unseen_calls();

}  // namespace mpitune
