#include "daemon/diagnosis/wait_graph.h"

#include <unordered_map>

#include "daemon/diagnosis/match_state.h"

namespace mpitune {
namespace {

struct Circle {
  std::vector<int> members;
  std::unordered_map<int, uint64_t> begun;
  uint64_t fewest = UINT64_MAX;
  bool all_known = true;
  bool all_in_mpi = true;
  int node = 0;
  uint64_t latest_awaited = 0;
};

// Its nodes are the ranks, then the communicators, which can move if any member can, then the threads.
class Graph {
 public:
  Graph(const JobView& job, const std::set<uint64_t>& mismatched) : job_(job), mismatched_(mismatched), ranks_(job) {
    gather_circles();
    nodes_.resize(ranks_.size() + circles_.size());
    for (const auto& [id, circle] : circles_) {
      for (const int member : circle.members) nodes_[member].enables.push_back(circle.node);
    }
    for (int rank = 0; rank < job.ranks; ++rank) add_rank(rank);
    spread_freedom();
  }

  WaitGraph result() && {
    for (int rank = 0; rank < job_.ranks; ++rank) {
      if (is_stuck(rank)) result_.stuck.push_back(rank);
    }
    link_circles_to_laggards();
    find_culprits();
    find_awaited();
    return std::move(result_);
  }

 private:
  struct Node {
    int lacks = 1;  // how many of the nodes that enable it must move before it can
    std::vector<int> enables;
    std::vector<int> waits_for;
  };

  [[nodiscard]] bool is_rank(int rank) const { return ranks_.is_rank(rank); }
  [[nodiscard]] bool is_stuck(int rank) const { return nodes_[rank].lacks > 0 && !ranks_[rank].has_finished(); }

  // Only those that somebody waits on.
  void gather_circles() {
    for (const auto& thread : job_.threads) {
      for (const auto& wait : thread.waits) {
        if (wait.type == Wait::kCollective || (wait.type == Wait::kReceive && wait.peer == kAny))
          circles_[wait.communicator];
      }
    }
    for (const auto& state : job_.states) {
      for (const auto& progress : state.snapshot.communicators) {
        const auto found = circles_.find(progress.id);
        if (found == circles_.end()) continue;
        if (found->second.members.empty()) found->second.members = parse_ranges(progress.members);
        found->second.begun[state.rank] = progress.collectives;
      }
    }
    for (int node = job_.ranks; auto& [id, circle] : circles_) {
      circle.node = node++;
      circle.all_known =
          std::erase_if(circle.members, [&](int member) { return !is_rank(member); }) == 0 && !circle.members.empty();
      for (const int member : circle.members) {
        circle.all_known &= circle.begun.contains(member);
        circle.all_in_mpi &= ranks_[member].in_mpi;
        if (circle.begun.contains(member)) circle.fewest = std::min(circle.fewest, circle.begun.at(member));
      }
    }
  }

  [[nodiscard]] Need need_of_receive(int rank, const Wait& wait) const {
    if (const auto need = ranks_.need_of_receive(rank, wait)) return *need;
    if (wait.peer != kAny) return is_rank(wait.peer) ? Need{false, wait.peer} : Need();
    const Circle& circle = circles_.at(wait.communicator);
    return circle.members.empty() ? Need() : Need{false, circle.node};
  }

  // A collective need not wait for all members, so any one that moves may be the one that it waits for.
  Need need_of_collective(const Wait& wait) {
    Circle& circle = circles_.at(wait.communicator);
    circle.latest_awaited = std::max(circle.latest_awaited, wait.number);
    if (!circle.all_known) return {};
    if (circle.fewest >= wait.number && !mismatched_.contains(wait.communicator))
      return {circle.all_in_mpi && circle.members.size() > 1};
    return {false, circle.node};
  }

  Need need_of(int rank, const Wait& wait) {
    if (wait.type == Wait::kCollective) return need_of_collective(wait);
    if (wait.type == Wait::kUnknown) return {};
    return wait.type == Wait::kSend ? ranks_.need_of_send(rank, wait) : need_of_receive(rank, wait);
  }

  void add_thread(const ThreadView& thread) {
    // Of several requests, a send or a collective may have ended unseen. A receive with no message has not.
    const bool by_receives =
        !thread.any_will_do && any(thread.waits, [](const Wait& wait) { return wait.type == Wait::kReceive; });
    const int self = static_cast<int>(nodes_.size());
    nodes_.push_back({by_receives ? 0 : 1, {thread.rank}});
    size_t matched = 0;
    bool is_free = thread.polls || thread.waits.empty();
    for (const auto& wait : thread.waits) {
      const Need need = need_of(thread.rank, wait);
      matched += need.matched ? 1 : 0;
      is_free |= !by_receives && !need.node;
      if (need.node) nodes_[thread.rank].waits_for.push_back(*need.node);
      if (!need.node && is_rank(wait.peer) && !ranks_[wait.peer].in_mpi)
        nodes_[thread.rank].waits_for.push_back(wait.peer);
      if (!need.node || (by_receives && wait.type != Wait::kReceive)) continue;
      nodes_[*need.node].enables.push_back(self);
      nodes_[self].lacks += by_receives ? 1 : 0;
    }
    if (is_free) nodes_[self].lacks = 0;
    if (matched > 0 && (thread.any_will_do || matched == thread.waits.size())) result_.matched.push_back(&thread);
  }

  void add_rank(int rank) {
    const RankMatchState& rank_state = ranks_[rank];
    if (rank_state.has_finished()) return;
    int accounted = 0;
    for (const ThreadView* thread : rank_state.threads) {
      accounted += job_.is_held(*thread) || thread->joins ? 1 : 0;
      if (job_.is_held(*thread)) add_thread(*thread);
    }
    if (!rank_state.is_known() || !rank_state.in_mpi || accounted < rank_state.state->snapshot.threads)
      nodes_[rank].lacks = 0;
  }

  void spread_freedom() {
    std::vector<int> freed;
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      if (nodes_[node].lacks == 0) freed.push_back(node);
    }
    while (!freed.empty()) {
      const int node = freed.back();
      freed.pop_back();
      for (const int next : nodes_[node].enables) {
        if (--nodes_[next].lacks == 0) freed.push_back(next);
      }
    }
  }

  // For blame, a collective waits for the members that have not come to it, if there are any.
  void link_circles_to_laggards() {
    for (const auto& [id, circle] : circles_) {
      for (const int member : circle.members) {
        const bool lags = !circle.begun.contains(member) || circle.begun.at(member) < circle.latest_awaited;
        if (lags || circle.fewest >= circle.latest_awaited) nodes_[circle.node].waits_for.push_back(member);
      }
    }
  }

  void note_left_out(const ThreadView& thread) {
    for (const auto& wait : thread.waits) {
      if (wait.type != Wait::kCollective || !is_stuck(thread.rank) || result_.left_waiting != nullptr) continue;
      Circle& circle = circles_.at(wait.communicator);
      if (std::exchange(circle.latest_awaited, 0) == 0) continue;  // each is looked at once
      for (const auto& [member, begun] : circle.begun) {
        if (ranks_[member].has_finished() && begun < wait.number) result_.left_out.push_back(member);
      }
      if (!result_.left_out.empty()) result_.left_waiting = &thread;
    }
    std::sort(result_.left_out.begin(), result_.left_out.end());
  }

  // Those that nobody waits for are taken away, until only cycles are left.
  [[nodiscard]] std::vector<bool> find_cycles() const {
    const size_t count = ranks_.size() + circles_.size();
    std::vector<bool> kept(count);
    std::vector<int> waiters(count);
    for (size_t node = 0; node < count; ++node) {
      kept[node] = nodes_[node].lacks > 0;
      for (const int other : kept[node] ? nodes_[node].waits_for : std::vector<int>()) ++waiters[other];
    }
    std::vector<size_t> unwanted;
    for (size_t node = 0; node < count; ++node) {
      if (kept[node] && waiters[node] == 0) unwanted.push_back(node);
    }
    while (!unwanted.empty()) {
      const size_t node = unwanted.back();
      unwanted.pop_back();
      kept[node] = false;
      for (const int other : nodes_[node].waits_for) {
        if (--waiters[other] == 0 && kept[other]) unwanted.push_back(other);
      }
    }
    return kept;
  }

  void find_culprits() {
    const std::vector<bool> in_cycle = find_cycles();
    const auto has_finished = [&](int node) { return is_rank(node) && ranks_[node].has_finished(); };
    for (const int rank : result_.stuck) {
      if (in_cycle[rank] || any(nodes_[rank].waits_for, has_finished)) result_.culprits.push_back(rank);
    }
    if (result_.culprits.empty()) result_.culprits = result_.stuck;
    for (const auto& thread : job_.threads) {
      if (is_rank(thread.rank)) note_left_out(thread);
    }
    for (const int rank : result_.culprits) {
      for (const auto& [sender, way] : ranks_[rank].incoming) {
        if (way.count != 1 || result_.strays.size() >= 3) continue;
        result_.strays.push_back(fmt::format("a message from rank {} to rank {} with tag {} has not been received",
                                             sender, rank, tag_in(way.envelopes)));
      }
    }
  }

  void find_awaited() {
    std::vector<bool> awaited(ranks_.size());
    for (const auto& node : nodes_) {
      for (const int other : node.waits_for) {
        if (is_rank(other)) awaited[other] = !ranks_[other].in_mpi && !ranks_[other].has_finished();
      }
    }
    for (int rank = 0; rank < job_.ranks; ++rank) {
      if (awaited[rank]) result_.awaited.push_back(rank);
    }
  }

  const JobView& job_;
  const std::set<uint64_t>& mismatched_;
  MatchState ranks_;
  std::unordered_map<uint64_t, Circle> circles_;
  std::vector<Node> nodes_;
  WaitGraph result_;
};

}  // namespace

WaitGraph analyse_waits(const JobView& job, const std::set<uint64_t>& mismatched) {
  return Graph(job, mismatched).result();
}

}  // namespace mpitune
