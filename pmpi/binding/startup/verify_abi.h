// Whether an MPI that mpitune has never met behaves as this binding's mpi.h says. Each gives what differs, or "".
#pragma once

#include <string>

namespace mpitune {

// At any time. The loader binds a function at its first call, and would then end the process for want of it.
std::string find_missing_function();
// Once the MPI has started. It involves no other rank.
std::string find_abi_difference(bool has_world);

}  // namespace mpitune
