#include "pmpi/watchdog/parties.h"

namespace mpitune {
namespace {

// An MPI sends this much without waiting for the receive, so such a send can only be held by the transport.
constexpr uint64_t kSurelyEager = 256;

uint64_t envelope_in(const Wait& wait) { return envelope_of(wait.communicator, wait.tag); }

bool takes(const Wait& receive, int sender, uint64_t envelope) {
  const int tag = receive.tag == kAny ? tag_in(envelope) : receive.tag;
  return (receive.peer == kAny || receive.peer == sender) && envelope_of(receive.communicator, tag) == envelope;
}

void note_wait(Party& party, const Wait& wait) {
  if (wait.type == Wait::kReceive) party.receives.push_back(&wait);
  if (wait.type == Wait::kSend) party.open_sends[wait.peer].add(1, envelope_in(wait));
  party.has_unknown_requests |= wait.type == Wait::kUnknown;
}

}  // namespace

Parties::Parties(const JobView& job) : parties_(job.ranks) {
  for (const auto& state : job.states) {
    if (!is_rank(state.rank)) continue;
    Party& party = parties_[state.rank];
    party.state = &state;
    for (const auto& wait : state.snapshot.pending) note_wait(party, wait);
    for (const auto& total : state.traffic) {
      if (is_rank(total.peer)) total.count_in(parties_[total.peer].incoming[state.rank], party.incoming[total.peer]);
    }
  }
  for (const auto& thread : job.threads) {
    if (!is_rank(thread.rank)) continue;
    Party& party = parties_[thread.rank];
    party.threads.push_back(&thread);
    party.in_mpi |= job.is_held(thread) && !thread.waits_elsewhere;
    for (const auto& wait : thread.waits) {
      if (wait.function == thread.call) note_wait(party, wait);  // a request's stands among the pending
    }
  }
  for (auto& party : parties_) std::erase_if(party.incoming, [](const auto& from) { return from.second.count == 0; });
}

// Whether the receiver has posted a receive for each message that is under way, and no more.
bool Parties::all_pair_up(int sender, int receiver, const UnderWay& way) const {
  UnderWay posted;
  for (const Wait* receive : parties_[receiver].receives) {
    if (way.count == 1 ? takes(*receive, sender, way.envelopes) : receive->peer == sender)
      posted.add(1, envelope_in(*receive));
  }
  return posted.count == way.count && (way.count == 1 || posted.envelopes == way.envelopes);
}

std::optional<Need> Parties::need_of_receive(int rank, const Wait& wait) const {
  const auto& incoming = parties_[rank].incoming;
  const auto first = wait.peer == kAny ? incoming.begin() : incoming.find(wait.peer);
  for (auto from = first; from != incoming.end() && (wait.peer == kAny || from == first); ++from) {
    const auto& [sender, way] = *from;
    if (way.count == 1 && !takes(wait, sender, way.envelopes)) continue;
    const bool is_sure = way.count == 1 || wait.peer == sender;
    const bool several_alike =
        parties_[rank].receives.size() == 1 && way.count > 0 && way.envelopes == way.count * envelope_in(wait);
    return Need{parties_[sender].in_mpi && ((is_sure && all_pair_up(sender, rank, way)) || several_alike)};
  }
  return std::nullopt;
}

Need Parties::need_of_send(int rank, const Wait& wait) const {
  if (!is_rank(wait.peer) || !parties_[rank].open_sends.contains(wait.peer)) return {};
  const Party& receiver = parties_[wait.peer];
  const auto way = receiver.incoming.find(rank);
  if (way == receiver.incoming.end()) return {receiver.in_mpi};  // it has been received
  if (any(receiver.receives, [&](const Wait* receive) { return takes(*receive, rank, envelope_in(wait)); }))
    return {receiver.in_mpi && all_pair_up(rank, wait.peer, way->second)};
  const std::string function = lower(wait.function);
  const bool needs_receive =
      !contains(function, "bsend") && (contains(function, "ssend") || wait.bytes > kSurelyEager || wait.peer == rank);
  const bool is_under_way = way->second == parties_[rank].open_sends.at(wait.peer);
  return needs_receive && is_under_way && !receiver.has_unknown_requests ? Need{false, wait.peer} : Need();
}

}  // namespace mpitune
