/* A library that finalizes MPI in its destructor, and with -DPROGRAM a program that uses it. The ranks' last
   words are still in their buffers then. */
#include <mpi.h>
#include <stdio.h>

void start_library(void);

#ifdef PROGRAM
int main(void) {
  start_library();
  return 0;
}
#else
static int rank;

void start_library(void) {
  static char buffer[4096];
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
}

__attribute__((destructor)) static void end_library(void) {
  MPI_Finalize();
  printf("@done %d/2\n", rank);
}
#endif
