#include "tracing/matching/replay.h"

#include <queue>

#include "common/hash.h"

namespace mpitune {
namespace {

struct MatchKey {
  int32_t sender;
  uint32_t communicator;
  int32_t tag;
  uint64_t bytes;  // 0 unless threads leave the order open

  bool operator==(const MatchKey&) const = default;
  struct Hash {
    size_t operator()(const MatchKey& key) const noexcept {
      uint64_t hash = static_cast<uint32_t>(key.sender);
      for (const uint64_t part : {uint64_t{key.communicator}, static_cast<uint64_t>(key.tag), key.bytes})
        hash = hash * kHashFactor + part;
      return hash;
    }
  };
};

// A send or a receive that waits for its partner.
struct Unpaired {
  uint64_t index;
  uint64_t bytes;
  uint64_t time;
  bool may_be_shorter;
};

struct MatchQueue {
  std::vector<Unpaired> waiting;
  size_t first = 0;
  bool holds_sends = false;
  bool is_out_of_step = false;  // two lengths differed, so the two sides are out of step
  // Sends that went to receives which the trace lacks. They may stay only if no later pair does.
  std::vector<uint64_t> orphans;

  [[nodiscard]] size_t size() const { return waiting.size() - first; }
  Unpaired pop() {
    const Unpaired front = waiting[first++];
    if (2 * first >= waiting.size())
      waiting.erase(waiting.begin(), waiting.begin() + static_cast<ptrdiff_t>(std::exchange(first, 0)));
    return front;
  }
};

// A receive from its post to its arrival.
struct PendingReceive {
  enum class State { kWaiting, kSent, kRefused, kClosed };
  uint64_t posted;  // its index
  State state = State::kWaiting;
  Unpaired send{};
};

class PendingReceives {
 public:
  void open(uint64_t posted) { receives_.push_back({posted}); }
  PendingReceive* find(uint64_t posted) {
    const auto found = std::ranges::lower_bound(receives_, posted, {}, &PendingReceive::posted);
    return found != receives_.end() && found->posted == posted && found->state != PendingReceive::State::kClosed
               ? &*found
               : nullptr;
  }
  void close(uint64_t posted) {
    if (PendingReceive* receive = find(posted)) receive->state = PendingReceive::State::kClosed;
    if (2 * ++closed_ <= receives_.size()) return;
    std::erase_if(receives_,
                  [](const PendingReceive& receive) { return receive.state == PendingReceive::State::kClosed; });
    closed_ = 0;
  }

 private:
  std::vector<PendingReceive> receives_;
  size_t closed_ = 0;
};

struct RankState {
  RankClock clock;
  uint64_t next = 0;
  bool is_finished = false;
  std::unordered_map<MatchKey, MatchQueue, MatchKey::Hash> incoming;
  size_t sweep_at = 64;
  PendingReceives receives;
  int played = 0;  // in this turn
  // While it is blocked: the receive, the sender, and its place among that one's waiters.
  std::optional<uint64_t> awaited;
  int sender = 0;
  size_t place = 0;
  std::vector<int> waiters;
  uint64_t visited = 0;
};

class Replay {
 public:
  Replay(std::vector<RankScan>& scans, const std::vector<HostClock>& clocks, ClockEstimator* estimator)
      : scans_(scans), estimator_(estimator) {
    ranks_.reserve(scans.size());
    for (const RankScan& scan : scans) ranks_.push_back({RankClock(clocks[scan.clock])});
  }

  uint64_t run() {
    for (int rank = 0; rank < std::ssize(ranks_); ++rank) turns_.emplace(0, rank);
    for (int unfinished = 0; unfinished < std::ssize(ranks_);) {
      if (!woken_.empty()) {
        const int rank = woken_.back();
        woken_.pop_back();
        play(rank);
      } else if (!turns_.empty()) {
        const int rank = turns_.top().second;
        turns_.pop();
        play(rank);
      } else if (ranks_[unfinished].is_finished) {
        ++unfinished;
      } else {
        break_cycle(unfinished);
      }
    }
    return unmatched_;
  }

 private:
  void end_turn(int rank) {
    ranks_[rank].played = 0;
    turns_.emplace(ranks_[rank].clock.at(scans_[rank].log.at(ranks_[rank].next).time), rank);
  }

  void play(int rank) {
    constexpr int kTurn = 256;  // a rank that never waits must not get far ahead of its receivers
    RankState& state = ranks_[rank];
    MessageLog& log = scans_[rank].log;
    for (; state.next < log.size(); ++state.next) {
      if (++state.played > kTurn) return end_turn(rank);
      const LogEntry entry = log.at(state.next);
      if (entry.peer < 0 || (estimator_ != nullptr && scans_[entry.peer].clock == scans_[rank].clock)) continue;
      if (entry.is_to_match()) entry.kind == LogEntry::Kind::kSend ? send(rank, entry) : post(rank, entry);
      const bool arrives = entry.kind == LogEntry::Kind::kArrival || entry.kind == LogEntry::Kind::kReceive;
      if (arrives && entry.state == LogEntry::State::kKept && !arrive(rank, entry)) return;
    }
    state.is_finished = true;
    while (!state.waiters.empty()) wake(state.waiters.back());
  }

  MatchQueue& queue_of(int sender, int receiver, const LogEntry& entry) {
    RankState& state = ranks_[receiver];
    if (state.incoming.size() >= state.sweep_at) {
      std::erase_if(state.incoming, [](const auto& one) {
        return one.second.size() == 0 && one.second.orphans.empty() && !one.second.is_out_of_step;
      });
      state.sweep_at = 2 * state.incoming.size() + 64;
    }
    // Calls that threads make at once have no order, so only the length tells their messages apart.
    const RankScan& from = scans_[sender];
    const RankScan& to = scans_[receiver];
    const bool by_length = (from.has_threads || to.has_threads) && from.has_all_lengths && to.has_all_lengths;
    return state.incoming[{sender, entry.communicator, entry.tag, by_length ? entry.bytes : 0}];
  }

  void send(int rank, const LogEntry& entry) {
    RankState& state = ranks_[rank];
    ++unmatched_;
    if (ranks_[entry.peer].is_finished) return;
    const Unpaired sent{state.next, entry.bytes, estimator_ != nullptr ? entry.time : state.clock.at(entry.time)};
    MatchQueue& queue = queue_of(rank, entry.peer, entry);
    if (queue.size() != 0 && !queue.holds_sends) return pair(queue, rank, sent, entry.peer, queue.pop());
    queue.holds_sends = true;
    queue.waiting.push_back(sent);
  }

  void post(int rank, const LogEntry& entry) {
    RankState& state = ranks_[rank];
    if (entry.is_ambiguous) return scans_[rank].log.drop(state.next);
    // A blocking receive is played again after it has waited.
    if (entry.kind == LogEntry::Kind::kReceive && state.receives.find(state.next) != nullptr) return;
    if (entry.state == LogEntry::State::kKept) state.receives.open(state.next);
    const Unpaired posted{state.next, entry.bytes, 0, entry.may_be_shorter};
    MatchQueue& queue = queue_of(entry.peer, rank, entry);
    if (queue.size() != 0 && queue.holds_sends) return pair(queue, entry.peer, queue.pop(), rank, posted);
    queue.holds_sends = false;
    queue.waiting.push_back(posted);
  }

  void pair(MatchQueue& queue, int sender, const Unpaired& sent, int receiver, const Unpaired& posted) {
    RankState& state = ranks_[receiver];
    PendingReceive* const receive = state.receives.find(posted.index);
    if (receive == nullptr) return queue.orphans.push_back(sent.index);
    queue.is_out_of_step |= posted.may_be_shorter ? sent.bytes > posted.bytes : sent.bytes != posted.bytes;
    if (queue.is_out_of_step) scans_[sender].log.drop(sent.index);
    for (const uint64_t orphan : queue.orphans) scans_[sender].log.drop(orphan);
    unmatched_ -= 1 + queue.orphans.size();
    queue.orphans.clear();
    *receive = {posted.index, queue.is_out_of_step ? PendingReceive::State::kRefused : PendingReceive::State::kSent,
                sent};
    if (state.awaited == posted.index) wake(receiver);
  }

  // Returns false if the rank has to wait.
  bool arrive(int rank, const LogEntry& entry) {
    RankState& state = ranks_[rank];
    MessageLog& log = scans_[rank].log;
    const uint64_t posted = entry.kind == LogEntry::Kind::kArrival ? entry.number : state.next;
    const PendingReceive* place = state.receives.find(posted);
    if (place == nullptr) {
      log.drop(state.next);
      return true;
    }
    const PendingReceive receive = *place;
    if (receive.state == PendingReceive::State::kWaiting && !ranks_[entry.peer].is_finished) {
      block(rank, posted, entry.peer);
      return false;
    }
    state.receives.close(posted);
    if (entry.may_be_shorter) log.change(state.next, [&](LogEntry& arrival) { arrival.bytes = receive.send.bytes; });
    if (receive.state != PendingReceive::State::kSent) {
      log.drop(posted);
      log.drop(state.next);
    } else if (estimator_ != nullptr) {
      estimator_->add_order(scans_[entry.peer].clock, receive.send.time, scans_[rank].clock, entry.time);
    } else {
      state.clock.advance_to(entry.time, static_cast<int64_t>(receive.send.time + 1));
      log.change(state.next, [&](LogEntry& arrival) {
        arrival.other_time = receive.send.time;
        arrival.number = receive.send.index;
      });
    }
    return true;
  }

  void block(int rank, uint64_t receive, int sender) {
    RankState& state = ranks_[rank];
    state.awaited = receive;
    state.sender = sender;
    state.place = ranks_[sender].waiters.size();
    ranks_[sender].waiters.push_back(rank);
  }

  void wake(int rank) {
    RankState& state = ranks_[rank];
    std::vector<int>& waiters = ranks_[state.sender].waiters;
    ranks_[waiters.back()].place = state.place;
    waiters[state.place] = waiters.back();
    waiters.pop_back();
    state.awaited.reset();
    woken_.push_back(rank);
  }

  // Ranks wait for each other only if a send is lost. The earliest receive among them is the one that lacks it.
  void break_cycle(int rank) {
    for (++visit_; std::exchange(ranks_[rank].visited, visit_) != visit_;) rank = ranks_[rank].sender;
    const auto time_of = [this](int one) { return ranks_[one].clock.at(scans_[one].log.at(ranks_[one].next).time); };
    int earliest = rank;
    for (int other = ranks_[rank].sender; other != rank; other = ranks_[other].sender) {
      if (time_of(other) < time_of(earliest)) earliest = other;
    }
    RankState& state = ranks_[earliest];
    const uint64_t posted = state.awaited.value_or(0);
    state.receives.close(posted);
    scans_[earliest].log.drop(posted);
    scans_[earliest].log.drop(state.next);
    wake(earliest);
  }

  std::vector<RankScan>& scans_;
  ClockEstimator* estimator_;
  std::vector<RankState> ranks_;
  std::priority_queue<std::pair<int64_t, int>, std::vector<std::pair<int64_t, int>>, std::greater<>> turns_;
  std::vector<int> woken_;  // they go on with their turns first, while their neighbours are still in the cache
  uint64_t unmatched_ = 0;
  uint64_t visit_ = 0;
};

}  // namespace

uint64_t replay_messages(std::vector<RankScan>& scans, const std::vector<HostClock>& clocks,
                         ClockEstimator* estimator) {
  return Replay(scans, clocks, estimator).run();
}

}  // namespace mpitune
