// Gets the library and the settings to the ranks, in each launcher's own way. Pure.
#pragma once

#include <string>

#include "tools/launcher/command_line.h"

namespace mpitune {

struct Invocation {
  Strings words;
  Variables environment;
};

struct Cargo {
  std::string library;  // joins every LD_PRELOAD of the user's
  Variables variables;  // each gives way to a value on the command line
  // Open MPI 4 refuses -x beside mca_base_env_list, also where one of its settings files has that.
  Variables open_mpi_files;
};

// The library stays out of the environment of a launcher whose dialect is known, and so out of ssh and its daemons.
// The exception is an srun that has an LD_PRELOAD already.
Invocation forward_to_ranks(const CommandLine& line, const Variables& environment, const Cargo& cargo);
// For Open MPI 4, which ignores -x beside --app.
std::string forward_in_appfile(std::string_view text, const Variables& environment, const Cargo& cargo);
// The MPITUNE_ variables that the command line itself gives to ranks.
Variables settings_on_command_line(const CommandLine& line);
// An LD_PRELOAD with the library in it once: first, so that another PMPI tool stands behind it, but after a sanitizer.
std::string with_library(const std::string& preloads, const std::string& library);

}  // namespace mpitune
