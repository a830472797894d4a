/* Preloaded, it makes requests of mpitune's binding fail, and leaves those of the program and the MPI alone.
 *   SCARCE=descriptors|memory|life  what is refused; "life" kills the process at a request for anything
 *   SCARCE_FROM=N                   the first request that is refused. All later ones are too.
 *   SCARCE_DEATH=FILE               is made before it kills
 *   SCARCE_COUNT=FILE               gets how many requests were made before the MPI's own init */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define NEXT(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))
#define REFUSE_IF_SCARCE(kind, error, result) \
  if (refuses(kind, __builtin_return_address(0))) return (errno = (error)), (result)

/* A process that cannot get a few bytes is past help, and no MPI would start in it. */
enum { kLargeBlock = 16 << 10 };
void* __libc_malloc(size_t size);
static _Atomic long requests;

static int refuses(const char* kind, void* caller) {
  struct dl_find_object module;
  const char* scarce = getenv("SCARCE");
  const char* from = getenv("SCARCE_FROM");
  if (!scarce || _dl_find_object(caller, &module) != 0 || !strstr(module.dlfo_link_map->l_name, "/binding-")) return 0;
  const int fatal = strcmp(scarce, "life") == 0;
  if (!fatal && strcmp(scarce, kind) != 0) return 0;
  const long number = ++requests;
  if (!from || number < strtol(from, NULL, 10)) return 0;
  if (!fatal) return 1;
  const char* sign = getenv("SCARCE_DEATH");
  if (sign) creat(sign, 0600);
  return raise(SIGKILL);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's own names are reserved ones */
int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  REFUSE_IF_SCARCE("descriptors", EMFILE, -1);
  return NEXT(open)(path, flags, mode);
}

int socket(int domain, int type, int protocol) {
  REFUSE_IF_SCARCE("descriptors", EMFILE, -1);
  return NEXT(socket)(domain, type, protocol);
}

int socketpair(int domain, int type, int protocol, int ends[2]) {
  REFUSE_IF_SCARCE("descriptors", EMFILE, -1);
  return NEXT(socketpair)(domain, type, protocol, ends);
}

int memfd_create(const char* name, unsigned flags) {
  REFUSE_IF_SCARCE("descriptors", EMFILE, -1);
  return NEXT(memfd_create)(name, flags);
}

void* mmap(void* place, size_t size, int protection, int flags, int fd, off_t offset) {
  REFUSE_IF_SCARCE("memory", ENOMEM, MAP_FAILED);
  return mmap64(place, size, protection, flags, fd, offset);
}

void* malloc(size_t size) {
  if (size >= kLargeBlock) REFUSE_IF_SCARCE("memory", ENOMEM, NULL);
  return __libc_malloc(size);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* options, void* (*body)(void*), void* argument) {
  REFUSE_IF_SCARCE("memory", ENOMEM, EAGAIN);
  return NEXT(pthread_create)(thread, options, body, argument);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* It stands behind mpitune, so this is where mpitune's part of the start-up has ended. */
int MPI_Init(int* argc, char*** argv) {
  FILE* file = getenv("SCARCE_COUNT") ? fopen(getenv("SCARCE_COUNT"), "w") : NULL;
  if (file) {
    fprintf(file, "%ld\n", requests);
    fclose(file);
  }
  return NEXT(MPI_Init)(argc, argv);
}
