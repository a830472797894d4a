// Intercepts Fortran programs. An MPI's Fortran bindings are C code that calls the PMPI_ functions, so those calls are
// redirected to the wrappers, and attributed to the Fortran code that called the binding.
#pragma once

#include <span>

#include "pmpi/binding/arguments.h"

namespace mpitune {

// `wrappers` is by function, and null for one that the MPI lacks.
void redirect_fortran_bindings(std::span<void* const> wrappers);

struct Origin {
  const void* caller;  // in the program
  void* next;
  bool is_incidental = false;  // the binding makes it for its own needs, as MPI_Comm_size to convert an array
};
// The same as the arguments say, unless the call comes from the bindings.
Origin fortran_origin(const Arguments& arguments);

}  // namespace mpitune
