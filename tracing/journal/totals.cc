#include "tracing/journal/totals.h"

#include "common/containers.h"

namespace mpitune {
namespace {

// Turns one event buffer's ticks into nanoseconds.
class BufferClock {
 public:
  BufferClock(const EventBuffer& event_buffer, const TickScale& scale)
      : scale_(event_buffer.clock() == EventBuffer::Clock::kCounter ? &scale : nullptr),
        pace_(scale_ != nullptr ? scale.average_pace() : 1) {}

  [[nodiscard]] uint64_t ns(const Tally& ticks) const {
    return static_cast<uint64_t>(static_cast<double>(ticks.get()) * pace_);
  }
  [[nodiscard]] uint64_t ns_from(uint64_t ticks, uint64_t until_ns) const {
    return until_ns - std::min(scale_ != nullptr ? scale_->ns_at(ticks) : ticks, until_ns);
  }
  [[nodiscard]] uint64_t ns_in(const PhaseTally& phase, uint64_t now) const {
    const uint64_t since = phase.open_since.get();
    return ns(phase.ticks) + (since != 0 ? ns_from(since, now) : 0);
  }

 private:
  const TickScale* scale_;
  double pace_;
};

using SitePlaces = std::map<uint64_t, size_t>;  // from a site's key to its place in the metadata

std::optional<Record> call_under_way(const EventBuffer& event_buffer, uint64_t look_back = 256) {
  std::optional<Record> entry;
  for (const Record& record : event_buffer.read_latest(look_back).records) {
    if (record.kind == RecordKind::kEnter) entry = record;
    if (record.kind == RecordKind::kLeave || record.kind == RecordKind::kPause) entry.reset();
  }
  return entry;
}

void add_waits(Profile& profile, const EventBuffer& event_buffer, const BufferClock& clock, const SitePlaces& places) {
  for (const WaitTally& wait : event_buffer.waits()) {
    const auto place = places.find(wait.site.get());
    if (place == places.end() || wait.calls.get() == 0) continue;
    const bool has_main_peer = wait.peer_lead.get() > wait.ticks.get() / 4;
    profile.waits.push_back({place->second, wait.kind(), wait.communicator.get(), wait.calls.get(),
                             clock.ns(wait.ticks), wait.bytes.get(), clock.ns(wait.shortest), wait.shortest_bytes.get(),
                             has_main_peer ? static_cast<int>(wait.peer.get()) : kAny});
  }
}

void add_callers(RankMetadata& metadata, const EventBuffer& event_buffer, const SitePlaces& places) {
  for (const CallersTally& tally : event_buffer.callers().used()) {
    if (!places.contains(tally.site.get())) continue;
    SiteCallers callers{places.at(tally.site.get()), {}, locate(metadata.code, tally.own.get())};
    for (const Tally& address : tally.nearest) {
      if (address.get() != 0) callers.nearest.push_back(locate(metadata.code, address.get()));
    }
    metadata.profile.callers.push_back(std::move(callers));
  }
}

void add_rank_tallies(RankMetadata& metadata, const EventBuffer& first, const BufferClock& clock) {
  Profile& profile = metadata.profile;
  const RankTallies& tallies = first.rank_tallies();
  profile.has_waits = first.clock() != EventBuffer::Clock::kCoarse;
  profile.paused_ns = clock.ns_in(tallies.pause, metadata.last_seen);
  for (const PhaseTally& phase : tallies.phases.used()) {
    profile.phases.push_back(
        {std::string(phase.name.get()), clock.ns_in(phase, metadata.last_seen), clock.ns(phase.mpi_ticks)});
  }
  for (const FileTally& file : tallies.files.used()) {
    profile.files.push_back({std::string(file.name.get()), clock.ns(file.ticks), file.accesses.get(),
                             file.collective_accesses.get(), file.bytes_read.get(), file.bytes_written.get()});
  }
}

std::vector<AccessTotal> sum_accesses(const std::vector<const EventBuffer*>& event_buffers) {
  std::map<int, AccessTotal> sums;
  for (const EventBuffer* event_buffer : event_buffers) {
    for (int target = 0; const AccessTally& tally : event_buffer->accesses()) {
      if (tally.calls.get() != 0 && event_buffer->is_recorded()) {
        AccessTotal& sum = sums[target];
        sum = {target, sum.calls + tally.calls.get(), sum.bytes + tally.bytes.get()};
      }
      ++target;
    }
  }
  std::vector<AccessTotal> accesses;
  accesses.reserve(sums.size());
  for (const auto& sum : sums) accesses.push_back(sum.second);
  return accesses;
}

// Every host's journal reaches the root, so a rank of a larger job keeps less.
void keep_longest_waits(RankMetadata& metadata) {
  std::vector<WaitTotal>& waits = metadata.profile.waits;
  sort_stably(waits, [](const auto& one, const auto& other) { return one.ns > other.ns; });
  waits.resize(std::min<size_t>(waits.size(), std::clamp((1 << 18) / metadata.ranks, 16, 1024)));
}

void sum_profile(RankMetadata& metadata, const std::vector<const EventBuffer*>& event_buffers, const TickScale& scale,
                 const SitePlaces& places) {
  metadata.profile.accesses = sum_accesses(event_buffers);
  for (const EventBuffer* event_buffer : event_buffers) {
    if (!event_buffer->is_recorded()) continue;
    const BufferClock clock(*event_buffer, scale);
    add_waits(metadata.profile, *event_buffer, clock, places);
    add_callers(metadata, *event_buffer, places);
    if (event_buffer == event_buffers[0]) add_rank_tallies(metadata, *event_buffer, clock);
  }
  keep_longest_waits(metadata);
}

}  // namespace

void sum_calls(RankMetadata& metadata, const std::vector<const EventBuffer*>& event_buffers,
               const std::vector<FunctionInfo>& functions, const TickScale& scale) {
  std::map<std::pair<uint16_t, uint64_t>, Total> sites;
  metadata.profile = {.cpu = metadata.profile.cpu};
  metadata.sizes.assign(kSizeClasses, 0);
  for (const EventBuffer* event_buffer : event_buffers) {
    if (!event_buffer->is_recorded()) continue;
    const BufferClock clock(*event_buffer, scale);
    uint64_t in_mpi = 0;
    const auto add = [&](uint16_t function, uint64_t address, const Total& total) {
      sites[{function, address}] += total;
      if (function < functions.size() && functions[function].name != "MPI_Finalize") in_mpi += total.ns;
    };
    for (const auto& site : event_buffer->sites()) {
      if (site.key.get() != 0)
        add(site.function(), site.address(), {site.calls.get(), clock.ns(site.ticks), site.bytes.get()});
    }
    if (const auto entry = call_under_way(*event_buffer)) {
      const uint64_t ns = clock.ns_from(entry->time, metadata.last_seen);
      add(entry->function, entry->first, {1, ns});
      metadata.profile.under_way_ns = std::max(metadata.profile.under_way_ns, ns);
    }
    if (event_buffer == event_buffers[0]) metadata.profile.first_thread_mpi_ns = in_mpi;
    for (size_t size = 0; size < kSizeClasses; ++size) metadata.sizes[size] += event_buffer->sizes()[size].get();
  }
  while (!metadata.sizes.empty() && metadata.sizes.back() == 0) metadata.sizes.pop_back();

  metadata.totals.clear();
  metadata.sites.clear();
  if (!metadata.spans.empty()) {
    const Span& init = metadata.spans[0];
    metadata.totals[init.name] = {1, std::max(init.end != 0 ? init.end : metadata.last_seen, init.begin) - init.begin};
  }
  SitePlaces places;
  for (const auto& [key, total] : sites) {
    const auto [function, address] = key;
    if (function >= functions.size() || total.calls == 0) continue;
    metadata.totals[functions[function].name] += total;
    places[SiteTally::key_of(address, function)] = metadata.sites.size();
    metadata.sites.push_back({functions[function].name, locate(metadata.code, address), total});
  }
  sum_profile(metadata, event_buffers, scale, places);
}

ActivitySample sample_activity(const RankMetadata& metadata, const EventBuffer& first,
                               const std::vector<FunctionInfo>& functions, const TickScale& scale, uint64_t now) {
  const BufferClock clock(first, scale);
  ActivitySample sample = {now - std::min(now, metadata.spans.at(0).end)};
  for (size_t group = 0; group < kCallGroups; ++group)
    sample[1 + group] = clock.ns(first.ticks_in(static_cast<CallGroup>(group)));
  if (const auto entry = call_under_way(first, 8); entry && entry->function < functions.size())
    sample[1 + static_cast<size_t>(group_of(functions[entry->function].role))] += clock.ns_from(entry->time, now);
  sample.back() = clock.ns_in(first.rank_tallies().pause, now);
  return sample;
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
