#include "pmpi/binding/recording/waits.h"

#include "pmpi/binding/recording/outer_frames.h"

namespace mpitune {
namespace {

// A vote weighted by time, which finds the peer of most of the time if there is one.
void vote_for_peer(WaitTally& wait, int peer, uint64_t ticks) {
  const uint64_t lead = wait.peer_lead.get();
  if (static_cast<int>(wait.peer.get()) == peer) return wait.peer_lead.set(lead + ticks);
  if (ticks > lead) wait.peer.set(static_cast<uint64_t>(peer));
  wait.peer_lead.set(std::max(lead, ticks) - std::min(lead, ticks));
}

void tally_wait(EventBuffer& event_buffer, uint64_t site, uint64_t ticks, const Dependence& dependence) {
  // No memory is faster. A call that beats this found its data already moved, and says nothing about transfer times.
  constexpr uint64_t kMostBytesInMicrosecond = 30000;
  if (dependence.bytes / kMostBytesInMicrosecond * event_buffer.quick_ticks() > ticks) return;
  WaitTally* const wait = event_buffer.find_wait(site, dependence.communicator,
                                                 WaitTally::sort_of(dependence.kind, size_class_of(dependence.bytes)));
  if (wait == nullptr) return;
  if (ticks < wait->shortest.get()) {
    wait->shortest.set(ticks);
    wait->shortest_bytes.set(dependence.bytes);
  }
  wait->ticks.add(ticks);
  wait->bytes.add(dependence.bytes);
  wait->calls.add(1);
  vote_for_peer(*wait, dependence.peer, ticks);
}

// The first call, and then each that takes the site's time past a power of two. The last of these is a sample weighted
// by time, and a site has only a few dozen in any run.
bool is_sampled(const EventBuffer& event_buffer, const SiteTally& site, uint64_t ticks) {
  const uint64_t total = site.ticks.get();
  return site.calls.get() == 1 ||
         (total > 1000 * event_buffer.quick_ticks() && (total ^ (total - ticks)) > total - ticks);
}

}  // namespace

void examine_call(EventBuffer& event_buffer, const SiteTally& site, uint64_t ticks, Dependence dependence) noexcept {
  if (event_buffer.clock() == EventBuffer::Clock::kCoarse || !event_buffer.is_recorded()) return;
  if (dependence.kind != WaitKind::kNone) tally_wait(event_buffer, site.key.get(), ticks, dependence);
  if (is_sampled(event_buffer, site, ticks)) sample_outer_frames(event_buffer, site);
}

}  // namespace mpitune
