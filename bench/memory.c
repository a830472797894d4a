/* Prints a rank's resident MiB after MPI_Init, after a tenth of the work, and after 10^8 calls and 10^5 communicators.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double resident(void) {
  char line[256];
  double kib = 0;
  FILE* status = fopen("/proc/self/status", "r");
  while (status && fgets(line, sizeof line, status)) {
    if (strncmp(line, "VmRSS:", 6) == 0) kib = strtod(line + 6, NULL);
  }
  if (status) fclose(status);
  return kib / 1024;
}

int main(int argc, char** argv) {
  double early = 0;
  int rank = 0;
  int sum = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double start = resident();
  for (int round = 1; round <= 100000; round++) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    for (int call = 0; call < 1000; call++) MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_MAX, MPI_COMM_SELF);
    if (round == 10000) early = resident();
  }
  if (rank == 0) printf("figures: %f %f %f\n", start, early, resident());
  return MPI_Finalize();
}
