/* Preloaded, it counts how often the process gives up its core by sched_yield. */
#include <sys/syscall.h>
#include <unistd.h>

static long yields;

int sched_yield(void) {
  __atomic_add_fetch(&yields, 1, __ATOMIC_RELAXED);
  return (int)syscall(SYS_sched_yield);
}

long yields_so_far(void) { return __atomic_load_n(&yields, __ATOMIC_RELAXED); }
