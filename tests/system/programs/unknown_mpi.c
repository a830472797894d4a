/* An MPI that mpitune cannot know, and with -DPROGRAM a program for it. */
#include <stdio.h>

int MPI_Init(int* argc, char*** argv);
int MPI_Barrier(long comm);

#ifdef PROGRAM
int main(void) { return printf("%d %d\n", MPI_Init(NULL, NULL), MPI_Barrier(1L << 40)) < 0; }
#else
int PMPI_Init(int* argc, char*** argv) { return argc == NULL && argv == NULL ? 41 : 0; }
int MPI_Init(int* argc, char*** argv) { return PMPI_Init(argc, argv); }
int MPI_Barrier(long comm) { return comm == 1L << 40 ? 42 : 0; }
#endif
