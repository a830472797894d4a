#pragma once

namespace mpitune {

// Finds the MPI, and points each slot at its ABI's binding, or else straight at the next definition.
void fill_slots(void** slots);

}  // namespace mpitune
