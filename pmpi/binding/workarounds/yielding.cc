#include "pmpi/binding/workarounds/yielding.h"

#include <sched.h>

#include "common/clock.h"
#include "pmpi/binding/state/thread.h"
#include "tuner/observe/idle_hook.h"
#include "tuner/observe/yield_policy.h"

namespace mpitune {
namespace {

constinit thread_local YieldPolicy yield_policy;

void yield_if_waiting() {
  YieldPolicy& policy = yield_policy;
  // Of a call that bypasses the wrappers, such as PMPI_Test, only the pace of its idle rounds is known.
  if (this_thread == nullptr || this_thread->depth.get() == 0) policy.enter_poll(clock_ns());
  if (!policy.is_polling()) {
    if (policy.call_should_yield()) sched_yield();
  } else if (policy.poll_should_yield(clock_ns())) {
    sched_yield();
    policy.poll_has_yielded(clock_ns());
  }
}

}  // namespace

void start_yield_policy() {
  if (has_idle_hook()) set_idle_handler(yield_if_waiting);
}

bool tell_yield_policy(const Function& function) {
  if (!has_idle_hook()) return false;
  if (function.role == Role::kLocal && !function.polls) return true;
  YieldPolicy& policy = yield_policy;
  if (policy.is_polling() && !this_thread->polling) policy.poll_succeeded();
  function.polls ? policy.enter_poll(clock_ns()) : policy.enter_call();
  return true;
}

}  // namespace mpitune
