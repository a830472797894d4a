#include "pmpi/binding/recording/calls.h"

#include "common/text.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/recording/rank_tallies.h"
#include "pmpi/binding/services/journal_sink.h"
#include "pmpi/binding/state/gate.h"
#include "pmpi/binding/state/tracking.h"
#include "tracing/counters/papi.h"
#include "tracing/journal/event_buffer.h"

namespace mpitune {

SiteTally& find_site(EventBuffer& event_buffer, uint64_t key) noexcept {
  SiteTally& site = event_buffer.find_site(key);
  if (site.calls.get() == 0) or_nothing([&] { site_of(from_word<const void*>(site.address())); });
  return site;
}

void record_counters(Thread& thread, EventBuffer& event_buffer, uint64_t time) noexcept {
  const auto values = thread.counters->read();
  for (size_t index = 0; index < values.size(); index += 2) {
    event_buffer.append({time, RecordKind::kCounters, 0, 0, static_cast<int32_t>(index), 0,
                         static_cast<uint64_t>(values[index]),
                         index + 1 < values.size() ? static_cast<uint64_t>(values[index + 1]) : 0});
  }
}

void set_recording_paused(bool paused) {
  if (recording_options.paused.exchange(paused) == paused) return;
  force_slow_path();
  if (is_watching()) tally_pause(paused);
}

void follow_pause(Thread& thread) {
  EventBuffer* const wanted = recording_options.paused ? &unrecorded_buffer_of(thread) : thread.own_buffer;
  if (wanted == thread.event_buffer) return;
  thread.own_buffer->append(
      {thread.own_buffer->now(), wanted == thread.own_buffer ? RecordKind::kResume : RecordKind::kPause});
  thread.event_buffer = wanted;
  thread.polling = false;
  thread.polls_folded = 0;
}

EventBuffer& unrecorded_buffer_of(Thread& thread) {
  if (thread.unrecorded_buffer == nullptr) thread.unrecorded_buffer = &journal_sink::add_event_buffer(false);
  return *thread.unrecorded_buffer;
}

}  // namespace mpitune
