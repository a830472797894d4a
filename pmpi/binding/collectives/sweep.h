// For `mpitune tune --collectives`: tunes each function and size on MPI_COMM_WORLD, with calls of mpitune's own.
#pragma once

namespace mpitune {

// All ranks call it inside MPI_Init. Rank 0 prints a line for each class.
void sweep_collectives_if_asked() noexcept;

}  // namespace mpitune
