#include "pmpi/binding/admission.h"

#include <pthread.h>

#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/checking/thread_level.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/interception/fortran.h"
#include "pmpi/binding/interception/python.h"
#include "pmpi/binding/recording/calls.h"
#include "pmpi/binding/recording/rank_tallies.h"
#include "pmpi/binding/state/gate.h"
#include "pmpi/binding/state/requests.h"
#include "pmpi/binding/state/tracking.h"
#include "pmpi/binding/workarounds/yielding.h"
#include "tracing/journal/event_buffer.h"

namespace mpitune {
namespace {

Admission admit_watched(Arguments& arguments) {
  Thread& thread = this_thread != nullptr ? *this_thread : take_thread(nullptr);
  const Origin origin = fortran_origin(arguments);
  recover_from_longjmp(thread, arguments.frame());
  const bool nested = thread.depth.get() != 0;
  if (!nested) thread.outermost_frame = arguments.frame();
  if (nested && (origin.is_incidental || is_inside_mpi(origin.caller))) return {};
  arguments.caller = nested ? origin.caller : python_origin(origin.caller);
  if (const uint64_t epoch = gate.epoch; !nested && thread.epoch != epoch) {
    follow_pause(thread);
    const bool yields = tell_yield_policy(*arguments.function);
    if (!check_thread_level(arguments, thread) && !yields && !uses_mpi4py()) thread.epoch = epoch;
    if (!check_options.is_strict && thread.counters == nullptr) thread.plain_epoch = thread.epoch;
  }
  return {&thread, origin.is_incidental ? &unrecorded_buffer_of(thread) : thread.event_buffer, arguments.caller,
          origin.next};
}

}  // namespace

Admission admit(Arguments arguments) noexcept {
  return or_nothing([&] {
    if (is_watching()) return admit_watched(arguments);
    check_outside_mpi(arguments);
    return Admission();
  });
}

void start_watching(EventBuffer* first) {
  take_main_thread(first);
  start_rank_tallies(*this_thread->own_buffer);
  tally_pause(recording_options.paused);
  follow_python();
  find_shared_request_handle();
  // A forked child shares the event buffers, and must not write to them.
  pthread_atfork(nullptr, nullptr, [] {
    check_options.enabled = false;
    stop_watching();
  });
  start_yield_policy();
  gate.is_open = true;
}

void stop_watching() {
  gate.is_open = false;
  force_slow_path();
}

}  // namespace mpitune
