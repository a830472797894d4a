// The slow path into a wrapped call. It decides whether the call is watched, and brings the thread up to date.
#pragma once

#include "pmpi/binding/state/thread.h"
#include "tracing/journal/event_buffer.h"

namespace mpitune {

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
