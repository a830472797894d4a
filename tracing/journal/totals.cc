#include "tracing/journal/totals.h"

namespace mpitune {
namespace {

std::optional<Record> call_under_way(const EventBuffer& event_buffer) {
  constexpr uint64_t kLookBack = 256;
  std::optional<Record> entry;
  for (const Record& record : event_buffer.read_latest(kLookBack).records) {
    if (record.kind == RecordKind::kEnter) entry = record;
    if (record.kind == RecordKind::kLeave || record.kind == RecordKind::kPause) entry.reset();
  }
  return entry;
}

}  // namespace

void sum_calls(RankMetadata& metadata, const std::vector<const EventBuffer*>& event_buffers,
               const std::vector<FunctionInfo>& functions, const TickScale& scale) {
  std::map<std::pair<uint16_t, uint64_t>, Total> sites;
  metadata.sizes.assign(kSizeClasses, 0);
  for (const EventBuffer* event_buffer : event_buffers) {
    if (!event_buffer->is_recorded()) continue;
    const bool in_ticks = event_buffer->clock() == EventBuffer::Clock::kCounter;
    const double pace = in_ticks ? scale.average_pace() : 1;
    for (const auto& site : event_buffer->sites()) {
      if (site.key.get() == 0) continue;
      const auto ns = static_cast<uint64_t>(static_cast<double>(site.ticks.get()) * pace);
      sites[{site.function(), site.address()}] += {site.calls.get(), ns, site.bytes.get()};
    }
    if (const auto entry = call_under_way(*event_buffer)) {
      const uint64_t began = in_ticks ? scale.ns_at(entry->time) : entry->time;
      sites[{entry->function, entry->first}] += {1, metadata.last_seen - std::min(began, metadata.last_seen)};
    }
    for (size_t size = 0; size < kSizeClasses; ++size) metadata.sizes[size] += event_buffer->sizes()[size].get();
  }
  while (!metadata.sizes.empty() && metadata.sizes.back() == 0) metadata.sizes.pop_back();

  metadata.totals.clear();
  metadata.sites.clear();
  if (!metadata.spans.empty()) {
    const Span& init = metadata.spans[0];
    metadata.totals[init.name] = {1, std::max(init.end != 0 ? init.end : metadata.last_seen, init.begin) - init.begin};
  }
  for (const auto& [key, total] : sites) {
    const auto [function, address] = key;
    if (function >= functions.size() || total.calls == 0) continue;
    metadata.totals[functions[function].name] += total;
    metadata.sites.push_back({functions[function].name, locate(metadata.code, address), total});
  }
}

bool may_lack_a_count(const EventBuffer* event_buffer) {
  return any(event_buffer->read_latest(1).records, [](const Record& last) {
    return last.kind == RecordKind::kReceive || last.kind == RecordKind::kCancelled;
  });
}

std::vector<PeerTotal> sum_traffic(const std::vector<const EventBuffer*>& event_buffers) {
  std::map<int, PeerTotal> sums;
  for (const EventBuffer* event_buffer : event_buffers) {
    for (int peer = 0; peer < std::ssize(event_buffer->peers()); ++peer) {
      const PeerTally& tally = event_buffer->peers()[peer];
      if (tally.sent.get() == 0 && tally.received.get() == 0) continue;
      PeerTotal& sum = sums[peer];
      sum.peer = peer;
      sum.sent += tally.sent.get();
      sum.sent_envelopes += tally.sent_envelopes.get();
      sum.sent_bytes += tally.sent_bytes.get();
      sum.received += tally.received.get();
      sum.received_envelopes += tally.received_envelopes.get();
    }
  }
  std::vector<PeerTotal> traffic;
  traffic.reserve(sums.size());
  for (const auto& sum : sums) traffic.push_back(sum.second);
  return traffic;
}

}  // namespace mpitune
