// Programs on disk: where they are, and which MPI goes with them. Each gives nothing if it cannot tell.
#pragma once

#include <string>

#include "common/environment.h"

namespace mpitune {

// As the shell would find it.
std::string look_for_program(const std::string& name, const Variables& environment);
// The libraries that an ELF file names itself. Nothing is run.
Strings needed_libraries(const std::string& path);
bool links_to_mpi(const std::string& path);
// The libmpi that is installed with a launcher or a compiler wrapper.
std::string library_beside(const std::string& tool);
// The launcher's own, or for srun, Flux and no launcher, that of the mpicc or mpiexec on the PATH.
std::string usual_library(const std::string& launcher, const Variables& environment);
// The program, and the libraries that the loader would give it, in order.
Strings modules_of_program(const std::string& path, const Variables& environment);
// The libmpi that the loader would give the program.
std::string library_of_program(const std::string& path, const Variables& environment);

}  // namespace mpitune
