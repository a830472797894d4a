#include "tracing/analysis/replay.h"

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
  bool is_astray = false;  // two lengths differed, so the two sides are out of step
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
struct Ticket {
  enum class State { kWaiting, kSent, kRefused, kClosed };
  uint64_t posted;  // its index
  State state = State::kWaiting;
  uint64_t sent_at = 0;
  uint64_t bytes = 0;
};

class Tickets {
 public:
  void open(uint64_t posted) { tickets_.push_back({posted}); }
  Ticket* find(uint64_t posted) {
    const auto found = std::ranges::lower_bound(tickets_, posted, {}, &Ticket::posted);
    return found != tickets_.end() && found->posted == posted && found->state != Ticket::State::kClosed ? &*found
                                                                                                        : nullptr;
  }
  void close(uint64_t posted) {
    if (Ticket* ticket = find(posted)) ticket->state = Ticket::State::kClosed;
    if (2 * ++closed_ <= tickets_.size()) return;
    std::erase_if(tickets_, [](const Ticket& ticket) { return ticket.state == Ticket::State::kClosed; });
    closed_ = 0;
  }

 private:
  std::vector<Ticket> tickets_;
  size_t closed_ = 0;
};

struct Player {
  RankClock clock;
  uint64_t next = 0;
  bool is_finished = false;
  std::unordered_map<MatchKey, MatchQueue, MatchKey::Hash> incoming;
  size_t sweep_at = 64;
  Tickets tickets;
  int played = 0;  // in this turn
  // While it is blocked: the ticket, the sender, and its place among that one's waiters.
  std::optional<uint64_t> awaited;
  int sender = 0;
  size_t place = 0;
  std::vector<int> waiters;
  uint64_t visited = 0;
};

class Replay {
 public:
  Replay(std::vector<Survey>& surveys, const std::vector<HostClock>& clocks, ClockEstimator* estimator)
      : surveys_(surveys), estimator_(estimator) {
    players_.reserve(surveys.size());
    for (const Survey& survey : surveys) players_.push_back({RankClock(clocks[survey.clock])});
  }

  uint64_t run() {
    for (int rank = 0; rank < std::ssize(players_); ++rank) turns_.emplace(0, rank);
    for (int unfinished = 0; unfinished < std::ssize(players_);) {
      if (!woken_.empty()) {
        const int rank = woken_.back();
        woken_.pop_back();
        play(rank);
      } else if (!turns_.empty()) {
        const int rank = turns_.top().second;
        turns_.pop();
        play(rank);
      } else if (players_[unfinished].is_finished) {
        ++unfinished;
      } else {
        break_cycle(unfinished);
      }
    }
    return unmatched_;
  }

 private:
  void end_turn(int rank) {
    players_[rank].played = 0;
    turns_.emplace(players_[rank].clock.at(surveys_[rank].log.at(players_[rank].next).time), rank);
  }

  void play(int rank) {
    constexpr int kTurn = 256;  // a rank that never waits must not get far ahead of its receivers
    Player& player = players_[rank];
    MessageLog& log = surveys_[rank].log;
    for (; player.next < log.size(); ++player.next) {
      if (++player.played > kTurn) return end_turn(rank);
      const LogEntry entry = log.at(player.next);
      if (entry.peer < 0 || (estimator_ != nullptr && surveys_[entry.peer].clock == surveys_[rank].clock)) continue;
      if (entry.is_to_match()) entry.kind == LogEntry::Kind::kSend ? send(rank, entry) : post(rank, entry);
      const bool arrives = entry.kind == LogEntry::Kind::kArrival || entry.kind == LogEntry::Kind::kReceive;
      if (arrives && entry.state == LogEntry::State::kKept && !arrive(rank, entry)) return;
    }
    player.is_finished = true;
    while (!player.waiters.empty()) wake(player.waiters.back());
  }

  MatchQueue& queue_of(int sender, int receiver, const LogEntry& entry) {
    Player& player = players_[receiver];
    if (player.incoming.size() >= player.sweep_at) {
      std::erase_if(player.incoming, [](const auto& one) {
        return one.second.size() == 0 && one.second.orphans.empty() && !one.second.is_astray;
      });
      player.sweep_at = 2 * player.incoming.size() + 64;
    }
    // Calls that threads make at once have no order, so only the length tells their messages apart.
    const Survey& from = surveys_[sender];
    const Survey& to = surveys_[receiver];
    const bool by_length = (from.has_threads || to.has_threads) && from.is_tidy && to.is_tidy;
    return player.incoming[{sender, entry.communicator, entry.tag, by_length ? entry.bytes : 0}];
  }

  void send(int rank, const LogEntry& entry) {
    Player& player = players_[rank];
    ++unmatched_;
    if (players_[entry.peer].is_finished) return;
    const Unpaired sent{player.next, entry.bytes, estimator_ != nullptr ? entry.time : player.clock.at(entry.time)};
    MatchQueue& queue = queue_of(rank, entry.peer, entry);
    if (queue.size() != 0 && !queue.holds_sends) return pair(queue, rank, sent, entry.peer, queue.pop());
    queue.holds_sends = true;
    queue.waiting.push_back(sent);
  }

  void post(int rank, const LogEntry& entry) {
    Player& player = players_[rank];
    if (entry.is_doubtful) return surveys_[rank].log.drop(player.next);
    // A blocking receive is played again after it has waited.
    if (entry.kind == LogEntry::Kind::kReceive && player.tickets.find(player.next) != nullptr) return;
    if (entry.state == LogEntry::State::kKept) player.tickets.open(player.next);
    const Unpaired posted{player.next, entry.bytes, 0, entry.may_be_shorter};
    MatchQueue& queue = queue_of(entry.peer, rank, entry);
    if (queue.size() != 0 && queue.holds_sends) return pair(queue, entry.peer, queue.pop(), rank, posted);
    queue.holds_sends = false;
    queue.waiting.push_back(posted);
  }

  void pair(MatchQueue& queue, int sender, const Unpaired& sent, int receiver, const Unpaired& posted) {
    Player& player = players_[receiver];
    Ticket* const ticket = player.tickets.find(posted.index);
    if (ticket == nullptr) return queue.orphans.push_back(sent.index);
    queue.is_astray |= posted.may_be_shorter ? sent.bytes > posted.bytes : sent.bytes != posted.bytes;
    if (queue.is_astray) surveys_[sender].log.drop(sent.index);
    for (const uint64_t orphan : queue.orphans) surveys_[sender].log.drop(orphan);
    unmatched_ -= 1 + queue.orphans.size();
    queue.orphans.clear();
    *ticket = {posted.index, queue.is_astray ? Ticket::State::kRefused : Ticket::State::kSent, sent.time, sent.bytes};
    if (player.awaited == posted.index) wake(receiver);
  }

  // Returns false if the rank has to wait.
  bool arrive(int rank, const LogEntry& entry) {
    Player& player = players_[rank];
    MessageLog& log = surveys_[rank].log;
    const uint64_t posted = entry.kind == LogEntry::Kind::kArrival ? entry.number : player.next;
    const Ticket* place = player.tickets.find(posted);
    if (place == nullptr) {
      log.drop(player.next);
      return true;
    }
    const Ticket ticket = *place;
    if (ticket.state == Ticket::State::kWaiting && !players_[entry.peer].is_finished) {
      block(rank, posted, entry.peer);
      return false;
    }
    player.tickets.close(posted);
    if (entry.may_be_shorter) log.change(player.next, [&](LogEntry& arrival) { arrival.bytes = ticket.bytes; });
    if (ticket.state != Ticket::State::kSent) {
      log.drop(posted);
      log.drop(player.next);
    } else if (estimator_ != nullptr) {
      estimator_->add_order(surveys_[entry.peer].clock, ticket.sent_at, surveys_[rank].clock, entry.time);
    } else if (const auto earliest = static_cast<int64_t>(ticket.sent_at + 1); player.clock.at(entry.time) < earliest) {
      player.clock.put_forward(entry.time, earliest);
      log.change(player.next, [&](LogEntry& arrival) { arrival.other_time = earliest; });
    }
    return true;
  }

  void block(int rank, uint64_t ticket, int sender) {
    Player& player = players_[rank];
    player.awaited = ticket;
    player.sender = sender;
    player.place = players_[sender].waiters.size();
    players_[sender].waiters.push_back(rank);
  }

  void wake(int rank) {
    Player& player = players_[rank];
    std::vector<int>& waiters = players_[player.sender].waiters;
    players_[waiters.back()].place = player.place;
    waiters[player.place] = waiters.back();
    waiters.pop_back();
    player.awaited.reset();
    woken_.push_back(rank);
  }

  // Ranks wait for each other only if a send is lost. The earliest receive among them is the one that lacks it.
  void break_cycle(int rank) {
    for (++visit_; std::exchange(players_[rank].visited, visit_) != visit_;) rank = players_[rank].sender;
    const auto time_of = [this](int one) {
      return players_[one].clock.at(surveys_[one].log.at(players_[one].next).time);
    };
    int earliest = rank;
    for (int other = players_[rank].sender; other != rank; other = players_[other].sender) {
      if (time_of(other) < time_of(earliest)) earliest = other;
    }
    Player& player = players_[earliest];
    const uint64_t posted = player.awaited.value_or(0);
    player.tickets.close(posted);
    surveys_[earliest].log.drop(posted);
    surveys_[earliest].log.drop(player.next);
    wake(earliest);
  }

  std::vector<Survey>& surveys_;
  ClockEstimator* estimator_;
  std::vector<Player> players_;
  std::priority_queue<std::pair<int64_t, int>, std::vector<std::pair<int64_t, int>>, std::greater<>> turns_;
  std::vector<int> woken_;  // they go on with their turns first, while their neighbours are still in the cache
  uint64_t unmatched_ = 0;
  uint64_t visit_ = 0;
};

}  // namespace

uint64_t replay_messages(std::vector<Survey>& surveys, const std::vector<HostClock>& clocks,
                         ClockEstimator* estimator) {
  return Replay(surveys, clocks, estimator).run();
}

}  // namespace mpitune
