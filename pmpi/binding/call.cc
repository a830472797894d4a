#include "pmpi/binding/call.h"

#include "pmpi/binding/interception/callers.h"
#include "tracing/counters/papi.h"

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

}  // namespace mpitune
