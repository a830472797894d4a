// The ways into a wrapped call. The slow path decides whether the call is watched, and brings the thread up to date.
#pragma once

#include "pmpi/binding/interception/fortran.h"
#include "pmpi/binding/state/gate.h"
#include "pmpi/binding/state/thread.h"
#include "tracing/journal/event_buffer.h"

namespace mpitune {

// The fast path, for a thread whose `epoch` is up to date and that is in no other call.
MPITUNE_HOT bool admit_quickly(const void*& caller, Word frame, uint64_t Thread::*epoch) {
  const Thread* const thread = this_thread;
  return thread != nullptr && thread->*epoch == gate.epoch.load(std::memory_order_relaxed) &&
         thread->depth.get() == 0 && step_out_of_fortran(caller, frame);
}

// The slow path into a call. No thread means that the call is not watched.
struct Admission {
  Thread* thread = nullptr;
  EventBuffer* event_buffer = nullptr;
  const void* caller = nullptr;
  void* next = nullptr;
};
[[gnu::noinline]] Admission admit(Arguments arguments) noexcept;

// Calls are watched only between these two. The calling thread takes `first`, the rank's first event buffer.
void start_watching(EventBuffer* first);
void stop_watching();

}  // namespace mpitune
