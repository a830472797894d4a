/* Preloaded, it makes a healthy MPI slow, in the job and in its trials alike.
   SLOW_INIT=SECONDS holds up every init. SLOW_WINDOW=FOLDER holds up the first window that any process makes, once.
   TRIAL_TAKES_DESCRIPTORS leaves none for a trial's init.
   INIT_LOG=FILE gets a line for each init: the program's name, and the job size that UCX is told. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int PMPI_Init(int* argc, char*** argv) {
  FILE* log = getenv("INIT_LOG") ? fopen(getenv("INIT_LOG"), "a") : NULL;
  if (log) {
    fprintf(log, "%s %s\n", program_invocation_short_name, getenv("UCX_NUM_EPS") ? getenv("UCX_NUM_EPS") : "-");
    fclose(log);
  }
  if (getenv("TRIAL_TAKES_DESCRIPTORS") && strcmp(program_invocation_short_name, "mpitune-trial") == 0) {
    while (dup(STDERR_FILENO) >= 0) continue;
  }
  if (getenv("SLOW_INIT")) sleep((unsigned)strtol(getenv("SLOW_INIT"), NULL, 10));
  return ((__typeof__(PMPI_Init)*)dlsym(RTLD_NEXT, "PMPI_Init"))(argc, argv);
}

/* The MPI's own MPI_Init does not go through the symbol PMPI_Init. */
int MPI_Init(int* argc, char*** argv) { return PMPI_Init(argc, argv); }

int PMPI_Win_create(void* base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win* window) {
  if (getenv("SLOW_WINDOW") && mkdir(getenv("SLOW_WINDOW"), 0700) == 0) sleep(60);
  return ((__typeof__(PMPI_Win_create)*)dlsym(RTLD_NEXT, "PMPI_Win_create"))(base, size, unit, info, comm, window);
}
