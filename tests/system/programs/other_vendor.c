/* Preloaded, it makes the MPI pass for the one whose version text is in VERSION_TEXT. With OTHER_STATUS it has a word
   more at the start of its MPI_Status, in the one call that the test programs do not use. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int PMPI_Get_library_version(char* version, int* resultlen) {
  *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", getenv("VERSION_TEXT"));
  return MPI_SUCCESS;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the names differ between the MPIs */
int PMPI_Status_set_elements_x(MPI_Status* status, MPI_Datatype datatype, MPI_Count count) {
  int (*next)(void*, MPI_Datatype, MPI_Count) = dlsym(RTLD_NEXT, "PMPI_Status_set_elements_x");
  return next((char*)status + (getenv("OTHER_STATUS") ? 8 : 0), datatype, count);
}
