/* A PMPI tool between mpitune and the MPI. It holds up one MPI_Wait just after the MPI has freed the request, as the
 * scheduler may. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

static __thread void (*pending)(void);

void after_next_wait(void (*action)(void)) { pending = action; }

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  int (*next)(MPI_Request*, MPI_Status*) = dlsym(RTLD_NEXT, "MPI_Wait");
  const int result = next(request, status);
  void (*action)(void) = pending;
  pending = NULL;
  if (action) action();
  return result;
}
