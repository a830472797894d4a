/* Another PMPI tool, and a user of weak references. */
#include <mpi.h>
#include <stdio.h>

static int reductions;
/* Open MPI has no such function. */
extern int lacking(void) __asm__("MPI_Type_size_c") __attribute__((weak));

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  reductions++;
  return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Finalize(void) {
  printf("the tool saw %d reductions, and large counts are %s\n", reductions, lacking ? "there" : "missing");
  return PMPI_Finalize();
}
