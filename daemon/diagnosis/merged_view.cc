#include "daemon/diagnosis/merged_view.h"

#include <cmath>
#include <set>
#include <unordered_map>

#include "common/hash.h"
#include "daemon/diagnosis/stack_evidence.h"
#include "daemon/diagnosis/stack_groups.h"

namespace mpitune {
namespace {

// The first letter of an answer. They are read in this order.
enum Fact : char {
  kJobFact = 'a',
  kSnapshotFact,
  kHostFact,
  kStackFact,
  kThreadFact,
  kProgressFact,
  kTrafficFact,
  kCollectiveFact,
  kSilentFact,
  kLostFact
};
constexpr size_t kStackKeyLength = 16;

struct JobFacts {
  MpiIdentity mpi;
  int ranks = 0;
  Attendance attendance = Attendance::kNotTaken;
  Transport transport;
  Variables settings;
  MPITUNE_FIELDS(mpi, ranks, attendance, transport, settings)
};

struct ThreadFacts {
  int number = 0;  // two threads of a rank may be alike
  std::string stack_key;
  ThreadView thread;
  MPITUNE_FIELDS(number, stack_key, thread)
};

// Rank 0 stays 0, since many programs have it serve all the others. Any other is 1 and its distance from `rank`.
int relative_peer(int peer, int rank, int ranks) {
  return peer <= 0 || peer >= ranks ? peer : 1 + (peer - rank + ranks) % ranks;
}
int absolute_peer(int peer, int rank, int ranks) {
  return peer <= 0 || peer > ranks ? peer : (peer - 1 + rank) % ranks;
}

void turn_peers(std::vector<Wait>& waits, int (*turn)(int, int, int), int rank, int ranks) {
  for (Wait& wait : waits) wait.peer = turn(wait.peer, rank, ranks);
}

double to_two_digits(double seconds) {
  if (seconds < 0.1) return 0;
  const double unit = std::pow(10, std::floor(std::log10(seconds)) - 1);
  return std::floor(seconds / unit + 1e-9) * unit;
}

std::string stack_key_of(const ThreadView& thread) {
  const Stack& stack = thread.call_stack();
  return fmt::format("{:016x}", stable_hash(fmt::format("{} {} {}", place_signature(thread),
                                                        static_cast<int>(whereabouts_in(stack)), stack.problem)));
}

class ViewReader {
 public:
  void read(char fact, std::string_view text, const RankSet& givers) {
    if (fact == kJobFact) return read_job(decode<JobFacts>(text));
    if (fact == kSilentFact) return void(job_.silent_hosts.emplace_back(text));
    if (fact == kLostFact) return void(job_.lost_hosts.emplace_back(text));
    if (fact == kStackFact) return read_stack(text);
    const RankSet ranks = givers.without(RankSet::between(job_.ranks, kMostRanksInJob));
    if (ranks.empty()) return;
    if (fact == kCollectiveFact) job_.latest_collectives.push_back({decode<CollectiveCall>(text), ranks});
    if (fact == kSnapshotFact) read_snapshot(decode<Snapshot>(text), ranks.list());
    if (fact == kHostFact) read_host(text, ranks.list());
    if (fact == kThreadFact) read_thread(decode<ThreadFacts>(text), ranks.list());
    if (fact == kProgressFact) read_progress(decode<CommunicatorProgress>(text), ranks.list());
    if (fact == kTrafficFact) read_traffic(decode<PeerTotal>(text), ranks.list());
  }

  JobView result() && {
    for (int rank = 0; rank < job_.ranks; ++rank) {
      if (states_[rank]) job_.states.push_back(std::move(*states_[rank]));
    }
    std::sort(threads_of_ranks_.begin(), threads_of_ranks_.end());
    job_.threads.reserve(threads_of_ranks_.size());
    for (const auto& [rank, number, kind] : threads_of_ranks_) {
      ThreadView& thread = job_.threads.emplace_back(kinds_of_thread_[kind]);
      thread.rank = rank;
      thread.host = hosts_[rank];
      turn_peers(thread.waits, absolute_peer, rank, job_.ranks);
    }
    return std::move(job_);
  }

 private:
  void read_job(const JobFacts& facts) {
    job_.mpi = facts.mpi;
    job_.ranks = std::clamp(facts.ranks, job_.ranks, kMostRanksInJob);
    job_.attendance = std::max(job_.attendance, facts.attendance);
    job_.transport.fill_gaps_from(facts.transport);
    job_.settings.insert(facts.settings.begin(), facts.settings.end());
    states_.resize(job_.ranks);
    hosts_.resize(job_.ranks);
  }

  void read_snapshot(const Snapshot& snapshot, const std::vector<int>& ranks) {
    for (const int rank : ranks)
      turn_peers(states_[rank].emplace(RankView{rank, snapshot}).snapshot.pending, absolute_peer, rank, job_.ranks);
  }

  void read_host(std::string_view name, const std::vector<int>& ranks) {
    for (const int rank : ranks) hosts_[rank] = name;
  }

  void read_stack(std::string_view text) {
    auto& stack = stacks_[std::string(text.substr(0, kStackKeyLength))];
    if (!stack) stack = std::make_shared<const Stack>(decode<Stack>(text.substr(kStackKeyLength)));
  }

  void read_thread(ThreadFacts facts, const std::vector<int>& ranks) {
    facts.thread.shared_stack = stacks_[facts.stack_key];
    for (const int rank : ranks) threads_of_ranks_.emplace_back(rank, facts.number, kinds_of_thread_.size());
    kinds_of_thread_.push_back(std::move(facts.thread));
  }

  // The list of members may be long, and once is enough.
  void read_progress(CommunicatorProgress progress, const std::vector<int>& ranks) {
    for (const int rank : ranks) {
      if (!states_[rank]) continue;
      states_[rank]->snapshot.communicators.push_back(progress);
      progress.members.clear();
    }
  }

  void read_traffic(const PeerTotal& total, const std::vector<int>& ranks) {
    for (const int rank : ranks) {
      if (states_[rank]) states_[rank]->traffic.emplace_back(total).peer = absolute_peer(total.peer, rank, job_.ranks);
    }
  }

  JobView job_;
  std::vector<std::optional<RankView>> states_;
  std::vector<std::string_view> hosts_;
  std::unordered_map<std::string, std::shared_ptr<const Stack>> stacks_;
  ThreadViews kinds_of_thread_;
  std::vector<std::tuple<int, int, size_t>> threads_of_ranks_;  // the rank, the thread's number and its kind
};

}  // namespace

Answers view_as_answers(const JobView& host) {
  Answers answers;
  const auto add = [&](Fact fact, const std::string& text, const RankSet& ranks) {
    answers[static_cast<char>(fact) + text].add(ranks);
  };
  RankSet everybody;
  for (RankView state : host.states) {
    const RankSet self = RankSet::of(state.rank);
    everybody.add(self);
    for (const auto& progress : std::exchange(state.snapshot.communicators, {}))
      add(kProgressFact, encode(progress), self);
    turn_peers(state.snapshot.pending, relative_peer, state.rank, host.ranks);
    add(kSnapshotFact, encode(state.snapshot), self);
    for (PeerTotal& total : state.traffic) {
      total.peer = relative_peer(total.peer, state.rank, host.ranks);
      total.sent_bytes = 0;
      add(kTrafficFact, encode(total), self);
    }
  }
  add(kJobFact, encode(JobFacts{host.mpi, host.ranks, host.attendance, host.transport, host.settings}), everybody);

  std::map<int, int> threads_seen;
  std::set<std::string> stacks_given;
  for (const ThreadView& thread : host.threads) {
    const RankSet self = RankSet::of(thread.rank);
    ThreadFacts facts{threads_seen[thread.rank]++, stack_key_of(thread), thread};
    if (stacks_given.insert(facts.stack_key).second) add(kStackFact, facts.stack_key + encode(thread.call_stack()), {});
    add(kHostFact, std::exchange(facts.thread.host, {}), self);
    turn_peers(facts.thread.waits, relative_peer, std::exchange(facts.thread.rank, 0), host.ranks);
    facts.thread.waited = to_two_digits(thread.waited);
    facts.thread.stack = {};
    add(kThreadFact, encode(facts), self);
  }
  for (SharedCollective shared : host.latest_collectives) {
    shared.call.rank = 0;
    add(kCollectiveFact, encode(shared.call), shared.ranks);
  }
  return answers;
}

JobView view_from_answers(const Answers& answers) {
  ViewReader reader;
  for (const auto& [answer, ranks] : answers) {
    if (!answer.empty()) reader.read(answer[0], std::string_view(answer).substr(1), ranks);
  }
  return std::move(reader).result();
}

void merge_answers(Answers& into, const Answers& more) {
  for (const auto& [answer, ranks] : more) into[answer].add(ranks);
}

void add_silent_host(Answers& answers, const std::string& host) { answers[static_cast<char>(kSilentFact) + host]; }
void add_lost_host(Answers& answers, const std::string& host) { answers[static_cast<char>(kLostFact) + host]; }

}  // namespace mpitune
