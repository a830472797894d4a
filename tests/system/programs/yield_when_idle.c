/* Preloaded, it lets ranks over UCX share a core without mpitune's help. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void* worker) {
  static unsigned (*next)(void*);
  if (!next) *(void**)&next = dlsym(RTLD_NEXT, "ucp_worker_progress");
  const unsigned events = next ? next(worker) : 0;
  if (events == 0) sched_yield();
  return events;
}
