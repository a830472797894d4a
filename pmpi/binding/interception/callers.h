// Finds the module (the program or a shared library) that a call comes from. Any thread may ask.
#pragma once

#include "platform/modules.h"

namespace mpitune {

// The daemon is told of each module that holds a call site, so that it can name those in the records.
CodeAddress site_of(const void* address);
// For addresses that stand for something other than machine code.
void add_code_range(const CodeRange& range);

// In the executable, not in a library.
bool is_in_program(uint64_t address);

// By a module's file name. The Fortran bindings do not count.
bool is_part_of_mpi(std::string_view file);
// An MPI may call its own public functions.
bool is_inside_mpi(const void* address);

}  // namespace mpitune
