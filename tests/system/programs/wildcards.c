/* The constants that differ between the ABIs. */
#include "steps.h"

static void any(void) {
  int values[4] = {0};
  MPI_Request request;
  MPI_Irecv(values, 4, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
  MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  MPI_Send((int[3]){0}, 3, MPI_INT, other, 5, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void other_abis_any_tag(void) {
  int found = 0;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  const int tag = -3 - MPI_ANY_TAG; /* -2 for -1, and -1 for -2 */
  if (rank == 0) MPI_Iprobe(other, tag, WORLD, &found, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  static const struct step steps[] = {{"any", any}, {"other-abis-any-tag", other_abis_any_tag}, {NULL, NULL}};
  return run_steps(argc, argv, steps);
}
