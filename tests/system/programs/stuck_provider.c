/* Stand-in for a PSM2 or PSM3 hang: a libfabric provider that never answers.
   STUCK_SECONDS makes it merely slow. STUCK_ONLY_IN confines it to one program, which STUCK_CRASHES kills instead. */
#define _GNU_SOURCE
#include <errno.h>
#include <rdma/fabric.h>
#include <rdma/providers/fi_prov.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int stuck_getinfo(uint32_t version, const char* node, const char* service, uint64_t flags, const struct fi_info* hints,
                  struct fi_info** info) {
  (void)version, (void)node, (void)service, (void)flags, (void)hints, (void)info;
  static time_t first_asked;
  const char* seconds = getenv("STUCK_SECONDS");
  const char* program = getenv("STUCK_ONLY_IN");
  if (program && strcmp(program, program_invocation_short_name) != 0) return -ENODATA;
  if (getenv("STUCK_CRASHES")) _exit(3);
  if (!first_asked) first_asked = time(NULL);
  while (!seconds || time(NULL) < first_asked + strtol(seconds, NULL, 10)) usleep(100000);
  return -ENODATA;
}

static int no_fabric(struct fi_fabric_attr* attributes, struct fid_fabric** fabric, void* context) {
  (void)attributes, (void)fabric, (void)context;
  return -1;
}

struct fi_provider* fi_prov_ini(void) {
  static struct fi_provider provider = {.version = FI_VERSION(1, 0),
                                        .fi_version = FI_VERSION(1, 17),
                                        .name = "stuck",
                                        .getinfo = stuck_getinfo,
                                        .fabric = no_fabric};
  return &provider;
}
