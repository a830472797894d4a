/* Stand-in for a provider that cannot register 0 bytes. Preloaded after mpitune, it sits where the MPI would. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>

int PMPI_Win_create(void* base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win* win) {
  if (size == 0) {
    PMPI_Comm_call_errhandler(comm, MPI_ERR_OTHER);
    return MPI_ERR_OTHER;
  }
  __typeof__(PMPI_Win_create)* next = dlsym(RTLD_NEXT, "PMPI_Win_create");
  return next(base, size, disp_unit, info, comm, win);
}

__typeof__(PMPI_Win_create) MPI_Win_create __attribute__((alias("PMPI_Win_create")));
