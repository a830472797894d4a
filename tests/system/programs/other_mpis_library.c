/* A library that is built with another MPI than the program, and only has to be loaded. */
#include <mpi.h>

int ranks_in_world(void) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}
