/* Preloaded into Open MPI 5, it appends to LOCALITY_FILE where the launcher says that this process is bound. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>

#define LOADED(name) ((__typeof__(name)*)dlsym(RTLD_DEFAULT, #name))

static const char* look_up(const pmix_proc_t* self, const char* key) {
  const pmix_info_t optional = {.key = PMIX_OPTIONAL, .value = {.type = PMIX_BOOL, .data.flag = true}};
  pmix_value_t* value = NULL;
  return LOADED(PMIx_Get)(self, key, &optional, 1, &value) == PMIX_SUCCESS ? value->data.string : "none";
}

/* Both a trial and the job call it soon after their init. */
int PMPI_Comm_size(MPI_Comm comm, int* size) {
  static int has_told;
  pmix_proc_t self;
  if (!has_told++ && LOADED(PMIx_Init)(&self, NULL, 0) == PMIX_SUCCESS) {
    FILE* file = fopen(getenv("LOCALITY_FILE"), "a");
    fprintf(file, "%s %u %s %s\n", program_invocation_short_name, self.rank, look_up(&self, PMIX_CPUSET),
            look_up(&self, PMIX_LOCALITY_STRING));
    fclose(file);
    LOADED(PMIx_Finalize)(NULL, 0);
  }
  return ((__typeof__(PMPI_Comm_size)*)dlsym(RTLD_NEXT, "PMPI_Comm_size"))(comm, size);
}
