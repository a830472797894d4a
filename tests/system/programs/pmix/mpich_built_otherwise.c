/* Preloaded, it makes MPICH claim the configure options in CONFIGURED. If they name PMIx, a trial first asks its
 * launcher what such a build asks in its init, and fails as that would. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int PMPI_Get_library_version(char* text, int* length) {
  int (*next)(char*, int*) = dlsym(RTLD_NEXT, "PMPI_Get_library_version");
  const int status = next(text, length);
  sprintf(text + strlen(text), "\nMPICH configure:\t%s\n", getenv("CONFIGURED"));
  *length = (int)strlen(text);
  return status;
}

static void expect(pmix_status_t status, pmix_status_t wanted, const char* call) {
  if (status == wanted) return;
  fprintf(stderr, "%s failed with status %d\n", call, status);
  exit(1);
}

__attribute__((constructor)) static void ask_launcher(void) {
  if (strcmp(program_invocation_short_name, "mpitune-trial") != 0 || !strstr(getenv("CONFIGURED"), "pmix")) return;
  pmix_proc_t self;
  pmix_value_t* value = NULL;
  expect(PMIx_Init(&self, NULL, 0), PMIX_SUCCESS, "PMIx_Init");
  pmix_proc_t all = self;
  all.rank = PMIX_RANK_WILDCARD;
  expect(PMIx_Get(&all, PMIX_JOB_SIZE, NULL, 0, &value), PMIX_SUCCESS, "PMIX_JOB_SIZE");
  expect(PMIx_Get(&self, PMIX_PARENT_ID, NULL, 0, &value), PMIX_ERR_NOT_FOUND, "PMIX_PARENT_ID");
  expect(PMIx_Get(&self, PMIX_APPNUM, NULL, 0, &value), PMIX_SUCCESS, "PMIX_APPNUM");
  expect(PMIx_Get(&all, PMIX_ANL_MAP, NULL, 0, &value) == PMIX_ERR_TIMEOUT, 0, "PMIX_ANL_MAP");
  char* nodes = NULL;
  pmix_proc_t* peers = NULL;
  size_t count = 0;
  expect(PMIx_Resolve_nodes(self.nspace, &nodes), PMIX_SUCCESS, "PMIx_Resolve_nodes");
  expect(PMIx_Resolve_peers(nodes, self.nspace, &peers, &count), PMIX_SUCCESS, "PMIx_Resolve_peers");
  pmix_value_t address = {.type = PMIX_STRING, .data.string = "address"};
  pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data.flag = true}};
  expect(PMIx_Put(PMIX_GLOBAL, "card", &address), PMIX_SUCCESS, "PMIx_Put");
  expect(PMIx_Commit(), PMIX_SUCCESS, "PMIx_Commit");
  expect(PMIx_Fence(&all, 1, &collect, 1), PMIX_SUCCESS, "PMIx_Fence");
  expect(PMIx_Get(&self, "card", NULL, 0, &value), PMIX_SUCCESS, "PMIx_Get");
  expect(PMIx_Finalize(NULL, 0), PMIX_SUCCESS, "PMIx_Finalize");
}
