/* Preloaded into a host's helper, it blocks there as a hung file system would. STUCK_AT says where: "loading",
 * "folder", or "work" once the file "jam" is there. With "child", its first child is stopped before that has begun. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_stuck_at(const char* place) {
  const char* chosen = getenv("STUCK_AT");
  return chosen && strcmp(chosen, place) == 0;
}

static void block_at(const char* place) {
  if (!is_stuck_at(place)) return;
  unlink("jam");
  for (;;) pause();
}

__attribute__((constructor)) static void load(void) { block_at("loading"); }

int mkdir(const char* path, mode_t mode) {
  int (*const real)(const char*, mode_t) = dlsym(RTLD_NEXT, "mkdir");
  block_at("folder");
  return real(path, mode);
}

int poll(struct pollfd* fds, nfds_t nfds, int timeout) {
  int (*const real)(struct pollfd*, nfds_t, int) = dlsym(RTLD_NEXT, "poll");
  if (access("jam", F_OK) == 0) block_at("work");
  return real(fds, nfds, timeout);
}

/* A child's first call is one of the two below. Until it execs, it shares `stopped` with the helper. */
static void stop_first_child(void) {
  static int stopped;
  if (is_stuck_at("child") && stopped++ == 0) kill(getpid(), SIGSTOP);
}

int setpgid(pid_t pid, pid_t pgid) {
  stop_first_child();
  return (int)syscall(SYS_setpgid, pid, pgid);
}

int prctl(int option, unsigned long value) {
  stop_first_child();
  return (int)syscall(SYS_prctl, option, value, 0, 0, 0);
}
