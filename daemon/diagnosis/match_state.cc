#include "daemon/diagnosis/match_state.h"

namespace mpitune {
namespace {

// An MPI sends this much without waiting for the receive, so such a send can only be held by the transport.
constexpr uint64_t kSurelyEager = 256;

uint64_t envelope_in(const Wait& wait) { return envelope_of(wait.communicator, wait.tag); }

bool takes(const Wait& receive, int sender, uint64_t envelope) {
  const int tag = receive.tag == kAny ? tag_in(envelope) : receive.tag;
  return (receive.peer == kAny || receive.peer == sender) && envelope_of(receive.communicator, tag) == envelope;
}

void note_wait(RankMatchState& rank_state, const Wait& wait) {
  if (wait.type == Wait::kReceive) rank_state.receives.push_back(&wait);
  if (wait.type == Wait::kSend) rank_state.open_sends[wait.peer].add(1, envelope_in(wait));
  rank_state.has_unknown_requests |= wait.type == Wait::kUnknown;
}

}  // namespace

MatchState::MatchState(const JobView& job) : ranks_(job.ranks) {
  for (const auto& state : job.states) {
    if (!is_rank(state.rank)) continue;
    RankMatchState& rank_state = ranks_[state.rank];
    rank_state.state = &state;
    for (const auto& wait : state.snapshot.pending) note_wait(rank_state, wait);
    for (const auto& total : state.traffic) {
      if (is_rank(total.peer)) total.count_in(ranks_[total.peer].incoming[state.rank], rank_state.incoming[total.peer]);
    }
  }
  for (const auto& thread : job.threads) {
    if (!is_rank(thread.rank)) continue;
    RankMatchState& rank_state = ranks_[thread.rank];
    rank_state.threads.push_back(&thread);
    rank_state.in_mpi |= job.is_held(thread) && !thread.waits_elsewhere;
    for (const auto& wait : thread.waits) {
      if (!wait.is_request) note_wait(rank_state, wait);
    }
  }
  for (auto& rank_state : ranks_)
    std::erase_if(rank_state.incoming, [](const auto& from) { return from.second.count == 0; });
}

// Whether the receiver has posted a receive for each message that is under way, and no more.
bool MatchState::all_pair_up(int sender, int receiver, const UnderWay& way) const {
  UnderWay posted;
  for (const Wait* receive : ranks_[receiver].receives) {
    if (way.count == 1 ? takes(*receive, sender, way.envelopes) : receive->peer == sender)
      posted.add(1, envelope_in(*receive));
  }
  return posted.count == way.count && (way.count == 1 || posted.envelopes == way.envelopes);
}

std::optional<Need> MatchState::need_of_receive(int rank, const Wait& wait) const {
  const auto& incoming = ranks_[rank].incoming;
  const auto first = wait.peer == kAny ? incoming.begin() : incoming.find(wait.peer);
  for (auto from = first; from != incoming.end() && (wait.peer == kAny || from == first); ++from) {
    const auto& [sender, way] = *from;
    if (way.count == 1 && !takes(wait, sender, way.envelopes)) continue;
    const bool is_sure = way.count == 1 || wait.peer == sender;
    const bool several_alike =
        ranks_[rank].receives.size() == 1 && way.count > 0 && way.envelopes == way.count * envelope_in(wait);
    return Need{ranks_[sender].in_mpi && ((is_sure && all_pair_up(sender, rank, way)) || several_alike)};
  }
  return std::nullopt;
}

Need MatchState::need_of_send(int rank, const Wait& wait) const {
  if (!is_rank(wait.peer) || !ranks_[rank].open_sends.contains(wait.peer)) return {};
  const RankMatchState& receiver = ranks_[wait.peer];
  const auto way = receiver.incoming.find(rank);
  if (way == receiver.incoming.end()) return {receiver.in_mpi};  // it has been received
  if (any(receiver.receives, [&](const Wait* receive) { return takes(*receive, rank, envelope_in(wait)); }))
    return {receiver.in_mpi && all_pair_up(rank, wait.peer, way->second)};
  const bool needs_receive = wait.mode != Wait::kBuffered &&
                             (wait.mode == Wait::kSynchronous || wait.bytes > kSurelyEager || wait.peer == rank);
  const bool is_under_way = way->second == ranks_[rank].open_sends.at(wait.peer);
  return needs_receive && is_under_way && !receiver.has_unknown_requests ? Need{false, wait.peer} : Need();
}

}  // namespace mpitune
