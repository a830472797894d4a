// What each rank has posted, and which messages are under way to it. Pure.
#pragma once

#include <unordered_map>

#include "daemon/diagnosis/job_view.h"

namespace mpitune {

struct RankMatchState {
  const RankView* state = nullptr;
  std::vector<const ThreadView*> threads;
  std::vector<const Wait*> receives;
  // By sender. Sends count when they are posted and receives when they end, so views that were taken at different
  // moments can only hide a deadlock, never make one up.
  std::unordered_map<int, UnderWay> incoming;
  std::unordered_map<int, UnderWay> open_sends;  // by receiver
  bool in_mpi = false;
  bool has_unknown_requests = false;

  [[nodiscard]] bool is_known() const { return state != nullptr && state->snapshot.is_whole; }
  [[nodiscard]] bool has_finished() const { return is_known() && state->snapshot.is_finalizing; }
};

// An operation is matched, or needs a node of the wait graph to move; with neither, nothing is known.
struct Need {
  bool matched = false;
  std::optional<int> node;  // a rank's is its number
};

class MatchState {
 public:
  explicit MatchState(const JobView& job);

  [[nodiscard]] size_t size() const { return ranks_.size(); }
  [[nodiscard]] bool is_rank(int rank) const { return rank >= 0 && rank < std::ssize(ranks_); }
  const RankMatchState& operator[](int rank) const { return ranks_[rank]; }

  [[nodiscard]] Need need_of_send(int rank, const Wait& wait) const;
  // Nothing if no message that it could take is under way.
  [[nodiscard]] std::optional<Need> need_of_receive(int rank, const Wait& wait) const;

 private:
  [[nodiscard]] bool all_pair_up(int sender, int receiver, const UnderWay& way) const;

  std::vector<RankMatchState> ranks_;
};

}  // namespace mpitune
