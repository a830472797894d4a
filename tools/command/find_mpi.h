// Which MPI library `mpitune tune` should measure. All throw UsageError if they cannot tell.
#pragma once

#include <string>

namespace mpitune {

// As the shell would find it.
std::string find_program(const std::string& name);
// The one that is installed with the launcher, or for srun and Flux, with the mpicc on the PATH.
std::string mpi_library_beside(const std::string& launcher);
std::string mpi_library_of_program(const std::string& program);

}  // namespace mpitune
