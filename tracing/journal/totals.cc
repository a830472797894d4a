#include "tracing/journal/totals.h"

namespace mpitune {
namespace {

std::optional<Record> call_under_way(const Lane& lane) {
  constexpr uint64_t kLookBack = 256;
  std::optional<Record> entry;
  for (const Record& record : lane.read_latest(kLookBack).records) {
    if (record.kind == RecordKind::kEnter) entry = record;
    if (record.kind == RecordKind::kLeave || record.kind == RecordKind::kPause) entry.reset();
  }
  return entry;
}

}  // namespace

void sum_calls(RankNote& note, const std::vector<const Lane*>& lanes, const std::vector<FunctionInfo>& functions,
               const TickScale& scale) {
  std::map<std::pair<uint16_t, uint64_t>, Total> sites;
  note.sizes.assign(kSizeClasses, 0);
  for (const Lane* lane : lanes) {
    if (!lane->is_recorded()) continue;
    const bool in_ticks = lane->clock() == Lane::Clock::kCounter;
    const double pace = in_ticks ? scale.average_pace() : 1;
    for (const auto& site : lane->sites()) {
      if (site.key.get() == 0) continue;
      const auto ns = static_cast<uint64_t>(static_cast<double>(site.ticks.get()) * pace);
      sites[{site.function(), site.address()}] += {site.calls.get(), ns, site.bytes.get()};
    }
    if (const auto entry = call_under_way(*lane)) {
      const uint64_t began = in_ticks ? scale.ns_at(entry->time) : entry->time;
      sites[{entry->function, entry->first}] += {1, note.last_seen - std::min(began, note.last_seen)};
    }
    for (size_t size = 0; size < kSizeClasses; ++size) note.sizes[size] += lane->sizes()[size].get();
  }
  while (!note.sizes.empty() && note.sizes.back() == 0) note.sizes.pop_back();

  note.totals.clear();
  note.sites.clear();
  if (!note.spans.empty()) {
    const Span& init = note.spans[0];
    note.totals[init.name] = {1, std::max(init.end != 0 ? init.end : note.last_seen, init.begin) - init.begin};
  }
  for (const auto& [key, total] : sites) {
    const auto [function, address] = key;
    if (function >= functions.size() || total.calls == 0) continue;
    note.totals[functions[function].name] += total;
    note.sites.push_back({functions[function].name, locate(note.code, address), total});
  }
}

bool may_lack_a_count(const Lane* lane) {
  return any(lane->read_latest(1).records, [](const Record& last) {
    return last.kind == RecordKind::kReceive || last.kind == RecordKind::kCancelled;
  });
}

std::vector<PeerTotal> sum_traffic(const std::vector<const Lane*>& lanes) {
  std::map<int, PeerTotal> sums;
  for (const Lane* lane : lanes) {
    for (int peer = 0; peer < std::ssize(lane->peers()); ++peer) {
      const PeerTally& tally = lane->peers()[peer];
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
