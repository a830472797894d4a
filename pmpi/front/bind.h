#pragma once

namespace mpitune {

// Finds the MPI, and points each slot at its ABI's binding, or else straight at the next definition.
void fill_slots(void** slots);
// The definition after the front's own, wherever it was loaded; null if there is none.
void* next_definition(const char* name);

}  // namespace mpitune
