/* Counts a rank's requests to the name service of a PMI-1 launcher, and prints them when the MPI's own init starts. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

static int posts;
static int keys;
static int look_ups;

static int compare_keys(const void* one, const void* other) { return strcmp(one, other); }

ssize_t send(int fd, const void* buf, size_t n, int flags) {
  static void* seen;
  ssize_t (*next)(int, const void*, size_t, int) = dlsym(RTLD_NEXT, "send");
  posts += n > 16 && memcmp(buf, "cmd=publish_name", 16) == 0;
  if (n > 15 && memcmp(buf, "cmd=lookup_name", 15) == 0) {
    char* request = strndup(buf, n);
    keys += *(char**)tsearch(request, &seen, compare_keys) == request;
    look_ups++;
  }
  return next(fd, buf, n, flags);
}

int MPI_Init(int* argc, char*** argv) {
  int (*next)(int*, char***) = dlsym(RTLD_NEXT, "MPI_Init");
  fprintf(stderr, "requests: %d %d %d\n", posts, keys, look_ups);
  return next(argc, argv);
}
