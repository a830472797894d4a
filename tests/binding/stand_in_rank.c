/* A rank that costs almost nothing, for jobs of many ranks on one machine. It is linked to the fake MPI alone, so
 * mpitune must be preloaded. With the argument "block", it waits for ever in an MPI_Recv from the next rank. */
#include <mpi.h>
#include <string.h>

int main(int argc, char** argv) {
  if (MPI_Init(&argc, &argv) != MPI_SUCCESS) return 1;
  if (argc > 1 && strcmp(argv[1], "block") == 0) {
    int rank = 0;
    int size = 1;
    int value = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Recv(&value, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return MPI_Finalize() == MPI_SUCCESS ? 0 : 1;
}
