#include "tools/command/find_mpi.h"

#include "platform/inspect/programs.h"
#include "tools/command/commands.h"

namespace mpitune {

std::string find_program(const std::string& name) {
  std::string path = look_for_program(name, current_environment());
  if (path.empty()) throw UsageError(name + " is not a program that can be run");
  return path;
}

std::string mpi_library_beside(const std::string& launcher) {
  std::string library = usual_library(launcher, current_environment());
  if (library.empty())
    throw UsageError("cannot tell which MPI goes with " + launcher + "; give --program or --library");
  return library;
}

std::string mpi_library_of_program(const std::string& program) {
  std::string library = library_of_program(find_program(program), current_environment());
  if (library.empty()) throw UsageError(program + " is not linked to an MPI that can be found; give --library");
  return library;
}

}  // namespace mpitune
