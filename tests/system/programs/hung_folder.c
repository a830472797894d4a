/* Preloaded, it stands in for a file system that hangs: opening anything under HUNG_FOLDER never returns. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's own names are reserved ones */
int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  const char* folder = getenv("HUNG_FOLDER");
  if (!folder || strncmp(path, folder, strlen(folder)) != 0) return openat(AT_FDCWD, path, flags, mode);
  for (;;) pause();
}
