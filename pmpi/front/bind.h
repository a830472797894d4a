#pragma once

namespace mpitune {

// Finds the MPI, and points each slot at its ABI's binding, or else straight at the next definition.
void fill_slots(void** slots);
// The Fortran binding's own definition, wherever it was loaded. If there is none, it says so and gives null.
void* next_fortran_definition(const char* name);

}  // namespace mpitune
