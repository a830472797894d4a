// What every recorded call needs beyond its own records: its call site's totals, hardware counters, and MPI_Pcontrol.
#pragma once

#include <atomic>

#include "pmpi/binding/state/thread.h"
#include "tracing/journal/event_buffer.h"

namespace mpitune {

struct RecordingOptions {
  bool folds_polls = true;  // a run of polls that find nothing becomes one record
  bool has_phases = false;  // MPI_Pcontrol has a name as its second argument
  std::atomic<bool> paused = false;
};
inline constinit RecordingOptions recording_options;

[[gnu::noinline]] SiteTally& find_site(EventBuffer& event_buffer, uint64_t key) noexcept;
[[gnu::noinline]] void record_counters(Thread& thread, EventBuffer& event_buffer, uint64_t time) noexcept;

// For all threads, from their next call on. While paused, calls are still checked and shown to the watchdog.
void set_recording_paused(bool paused);
// Moves the thread to the event buffer that suits the pause.
void follow_pause(Thread& thread);
// For calls that stay out of the journal.
EventBuffer& unrecorded_buffer_of(Thread& thread);

}  // namespace mpitune
