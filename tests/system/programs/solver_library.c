/* Stands for an installed library such as PETSc. It is built stripped, so only `solve` has a name. */
#include <mpi.h>

static __attribute__((noinline)) int inner_product(int value) {
  int sum = 0;
  MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

int solve(int value) { return inner_product(value) + 1; }
