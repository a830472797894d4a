/* Prints the ms of MPI_Init, the one-way latency between ranks 0 and 1 in us, and the ms of MPI_Finalize.
   With an argument, those two ranks deadlock instead. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int argc, char** argv) {
  int rank = 0;
  int trips = 0;
  const double start = now();
  MPI_Init(&argc, &argv);
  const double ready = now();
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc > 1 && rank < 2) MPI_Recv(&trips, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int more = 1; more && rank < 2; trips++) {
    more = now() - ready < 0.2;
    if (rank == 0) MPI_Send(&more, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(&more, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(&more, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  const double done = now();
  MPI_Finalize();
  /* The last rank to finish waits for the trace. */
  printf("figures: %f %f %f\n", (ready - start) * 1e3, (done - ready) / trips / 2 * 1e6, (now() - done) * 1e3);
  return 0;
}
