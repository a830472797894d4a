// The trial program exports these few functions of libc, and so sees the MPI's calls to them.
#undef _FORTIFY_SOURCE  // which would define open() inline
#include "tools/trial/leftovers.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include <cstdarg>

#include "common/channel.h"
#include "common/process.h"

namespace mpitune {
namespace {

bool reporting = false;

template <class Leftover>
void report(std::string_view type, const Leftover& what) noexcept {
  if (!reporting) return;
  Channel supervisor{Fd(kParentChannel)};
  try {
    supervisor.send(type, what);
  } catch (const std::exception&) {
    // The supervisor has gone, and this process is about to.
  }
  supervisor.abandon();
}

bool is_scratch(std::string_view path) {
  const char* temporary = getenv("TMPDIR");
  return starts_with_any(path, {"/dev/shm/", "/dev/hugepages/", "/tmp/"}) ||
         (temporary != nullptr && *temporary != '\0' && path.starts_with(temporary));
}

void before_creating(const std::string& path, int flags) {
  if (reporting && (flags & O_CREAT) != 0 && is_scratch(path) && access(path.c_str(), F_OK) != 0) report("file", path);
}

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int open_as(const char* function, const char* path, int flags, va_list rest) {
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;
  before_creating(path, flags);
  return next<int(const char*, int, ...)>(function)(path, flags, mode);
}

int make_temporary(const char* function, char* pattern) {
  const int fd = next<int(char*)>(function)(pattern);
  if (fd >= 0) report("file", pattern);
  return fd;
}

}  // namespace

void report_leftovers() { reporting = true; }

}  // namespace mpitune

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's own names are reserved ones
#pragma GCC visibility push(default)

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int fd = mpitune::open_as("open", path, flags, rest);
  va_end(rest);
  return fd;
}
int open64(const char* path, int flags, ...) __attribute__((alias("open")));

int mkstemp(char* pattern) { return mpitune::make_temporary("mkstemp", pattern); }
int mkstemp64(char* pattern) { return mpitune::make_temporary("mkstemp64", pattern); }

int shm_open(const char* name, int flags, mode_t mode) {
  mpitune::before_creating(std::string("/dev/shm/") + (name[0] == '/' ? name + 1 : name), flags);
  return mpitune::next<int(const char*, int, mode_t)>("shm_open")(name, flags, mode);
}

int shmget(key_t key, size_t size, int flags) noexcept {
  const int segment = mpitune::next<int(key_t, size_t, int)>("shmget")(key, size, flags);
  if (segment >= 0 && (key == IPC_PRIVATE || (flags & IPC_EXCL) != 0)) mpitune::report("segment", segment);
  return segment;
}

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
