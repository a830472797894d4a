// Replays the job's calls. A call may return once the ranks that it needs have entered the calls that answer it.
#include "daemon/diagnosis/latent_deadlock.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <unordered_map>

#include "common/environment.h"
#include "tracing/events/stream.h"

namespace mpitune {
namespace {

constexpr size_t kMostReplayed = size_t{1} << 22U;

struct ReplayedCall {
  const FunctionInfo* function;
  const CallSites::Source* source;
  bool has_a_choice = false;  // with other timing, the program could have gone another way here
};

// A rank's call, by its number there.
using CallAt = std::pair<int, size_t>;

struct ReplayedRank {
  std::vector<ReplayedCall> calls;
  std::vector<std::pair<size_t, events::MessageId>> needs_send;     // in the order of the calls
  std::vector<std::pair<size_t, events::MessageId>> needs_receive;  // for standard sends
  std::vector<std::pair<size_t, events::CollectiveId>> needs_members;
};

class CallCollector final : public events::Reader {
 public:
  explicit CallCollector(int size) : ranks(size) {}
  std::unique_ptr<events::RankReader> open_rank(const events::RankInfo& rank) override;

  std::vector<ReplayedRank> ranks;
  std::mutex lock;  // for the next three
  std::map<events::MessageId, CallAt> sends;
  std::map<events::MessageId, CallAt> receives;  // where each was posted
  std::map<events::CollectiveId, std::vector<CallAt>> members;
  std::atomic<size_t> calls = 0;
};

class RankCollector final : public events::RankReader {
 public:
  RankCollector(CallCollector& job, int rank) : job_(job), rank_(rank), own_(job.ranks.at(rank)) {}

  void enter(events::At /*at*/, const events::Call& call) override {
    const events::Function& function = *call.function;
    if (call.depth != 0 || function.info->role == Role::kLocal) return;
    is_full_ = ++job_.calls > kMostReplayed;
    if (is_full_) return;
    // What a poll or a wildcard has found decides what the program does next.
    const bool chooses = function.is_test || function.waits_for_any || call.takes_any_source;
    own_.calls.push_back({function.info, call.source, chooses || follows_probe_});
    follows_probe_ = function.is_probe && chooses;
    is_standard_send_ = function.is_standard_send;
  }

  void send(events::At /*at*/, const events::Message& message) override {
    if (!is_in_call()) return;
    const std::lock_guard held(job_.lock);
    job_.sends[message.id] = here();
    if (!is_standard_send_) return;
    if (message.request != 0) pending_sends_[message.request] = message.id;
    if (message.request == 0) own_.needs_receive.emplace_back(here().second, message.id);
  }

  void complete_send(events::At /*at*/, events::RequestId request) override {
    const auto send = pending_sends_.extract(request);
    // MPI_Request_free does not wait.
    if (send && is_in_call() && own_.calls.back().function->name.starts_with("MPI_Wait"))
      own_.needs_receive.emplace_back(here().second, send.mapped());
  }

  void post_receive(events::At /*at*/, events::RequestId request) override {
    if (is_in_call()) posted_[request] = here();
  }

  void receive(events::At /*at*/, const events::Message& message) override {
    const auto post = posted_.extract(message.request);
    if (!is_in_call()) return;
    own_.calls.back().has_a_choice |= message.was_for_any_source;
    own_.needs_send.emplace_back(here().second, message.id);
    const std::lock_guard held(job_.lock);
    if (post || message.request == 0) job_.receives[message.id] = post ? post.mapped() : here();
  }

  void collective(events::At at, const events::Collective& collective) override {
    begin_collective(at, collective);
    complete_collective(at, collective);
  }

  void begin_collective(events::At /*at*/, const events::Collective& collective) override {
    if (!counts(collective)) return;
    const std::lock_guard held(job_.lock);
    job_.members[*collective.id].push_back(here());
  }

  void complete_collective(events::At /*at*/, const events::Collective& collective) override {
    // The trace ends the request of MPI_Comm_idup in the call that starts it, which waits for nobody.
    if (counts(collective) && !own_.calls.back().function->name.starts_with("MPI_Comm_idup"))
      own_.needs_members.emplace_back(here().second, *collective.id);
  }

 private:
  [[nodiscard]] bool is_in_call() const { return !is_full_ && !own_.calls.empty(); }
  [[nodiscard]] CallAt here() const { return {rank_, own_.calls.size() - 1}; }
  // No MPI waits in MPI_Comm_free, and programs rely on that.
  [[nodiscard]] bool counts(const events::Collective& collective) const {
    return is_in_call() && collective.id && collective.operation != events::Operation::kFreeCommunicator &&
           !is_neighbourly(own_.calls.back().function->role);
  }

  CallCollector& job_;
  int rank_;
  ReplayedRank& own_;
  bool is_full_ = false;
  bool follows_probe_ = false;
  bool is_standard_send_ = false;
  std::unordered_map<events::RequestId, events::MessageId> pending_sends_;
  std::unordered_map<events::RequestId, CallAt> posted_;
};

// Another thread could always go on, so a rank with several is taken to answer at once.
std::unique_ptr<events::RankReader> CallCollector::open_rank(const events::RankInfo& rank) {
  if (rank.threads > 1) return std::make_unique<events::RankReader>();
  return std::make_unique<RankCollector>(*this, rank.rank);
}

class Replay {
 public:
  explicit Replay(const CallCollector& job) : job_(job), reached_(job.ranks.size()), blocked_by_(job.ranks.size()) {}

  // The ranks that wait for each other in a circle, each at its call. Empty if all get through.
  std::vector<CallAt> run() {
    std::vector<std::vector<int>> waiting_for(job_.ranks.size());
    std::vector<int> ready(job_.ranks.size());
    std::iota(ready.begin(), ready.end(), 0);
    while (!ready.empty()) {
      const int rank = ready.back();
      ready.pop_back();
      const size_t before = reached_[rank];
      while (reached_[rank] < job_.ranks[rank].calls.size() && !(blocked_by_[rank] = awaited_by(rank)))
        ++reached_[rank];
      if (reached_[rank] != before) append(ready, std::exchange(waiting_for[rank], {}));
      if (blocked_by_[rank]) waiting_for[*blocked_by_[rank]].push_back(rank);
    }
    return circle();
  }

 private:
  template <class Needs>
  static auto needs_of(const Needs& needs, size_t call) {
    const auto first = std::lower_bound(needs.begin(), needs.end(), call,
                                        [](const auto& need, size_t number) { return need.first < number; });
    return std::span(first, std::find_if(first, needs.end(), [&](const auto& need) { return need.first != call; }));
  }

  // A rank that has yet to enter a call that this one's present call needs.
  std::optional<int> awaited_by(int rank) {
    const ReplayedRank& own = job_.ranks[rank];
    const auto is_behind = [this](const CallAt& call) { return reached_[call.first] < call.second; };
    for (const auto& [needs, answers] :
         {std::pair(&own.needs_send, &job_.sends), {&own.needs_receive, &job_.receives}}) {
      for (const auto& need : needs_of(*needs, reached_[rank])) {
        const auto answer = answers->find(need.second);
        if (answer != answers->end() && is_behind(answer->second)) return answer->second.first;
      }
    }
    for (const auto& need : needs_of(own.needs_members, reached_[rank])) {
      const auto members = job_.members.find(need.second);
      if (members == job_.members.end()) continue;
      for (size_t& arrived = arrived_[need.second]; arrived < members->second.size(); ++arrived) {
        if (is_behind(members->second[arrived])) return members->second[arrived].first;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<CallAt> circle() const {
    const auto stuck =
        std::find_if(blocked_by_.begin(), blocked_by_.end(), [](const auto& one) { return one.has_value(); });
    if (stuck == blocked_by_.end()) return {};
    auto start = static_cast<int>(stuck - blocked_by_.begin());
    for (size_t step = 0; step < blocked_by_.size(); ++step) start = blocked_by_[start].value_or(start);
    std::vector<CallAt> calls;
    for (int rank = start; calls.empty() || rank != start; rank = blocked_by_[rank].value_or(start))
      calls.emplace_back(rank, reached_[rank]);
    std::rotate(calls.begin(), std::min_element(calls.begin(), calls.end()), calls.end());
    return calls;
  }

  const CallCollector& job_;
  std::vector<size_t> reached_;  // the call that each rank is in
  std::vector<std::optional<int>> blocked_by_;
  std::map<events::CollectiveId, size_t> arrived_;
};

Announcement explain_circle(const CallCollector& job, const std::vector<CallAt>& circle) {
  constexpr size_t kMostLines = 6;
  Announcement announcement{{.id = "latent-deadlock"}};
  Finding& finding = announcement.finding;
  bool has_collective = false;
  for (size_t step = 0; step < circle.size(); ++step) {
    const auto [rank, number] = circle[step];
    const ReplayedCall& call = job.ranks[rank].calls[number];
    has_collective |= group_of(call.function->role) != CallGroup::kPointToPoint;
    finding.ranks.push_back(rank);
    if (step >= kMostLines) continue;
    std::string line = fmt::format("rank {} would wait for rank {} in {}", rank,
                                   circle[(step + 1) % circle.size()].first, call.function->name);
    if (call.source != nullptr) line += ", at " + announcement.mention(call.source->address);
    finding.evidence.push_back(std::move(line));
  }
  std::ranges::sort(finding.ranks);
  finding.message =
      fmt::format("{} would deadlock if the MPI did not buffer standard sends{}", name_ranks(finding.ranks),
                  has_collective ? ", or if collectives waited for all members" : "");
  finding.remedy = has_collective ? "make the calls in the same order on all ranks, or use their non-blocking forms"
                                  : "post the receive first with MPI_Irecv, or use MPI_Sendrecv";
  return announcement;
}

}  // namespace

std::optional<Announcement> find_latent_deadlock(const Job& job) {
  const CallSites sites(job, 0);
  events::Stream stream(job, sites, temporary_folder(current_environment()));
  CallCollector collected(job.size);
  stream.read({&collected});
  const std::vector<CallAt> circle = Replay(collected).run();
  if (circle.empty() ||
      any(circle, [&](const CallAt& call) { return collected.ranks[call.first].calls[call.second].has_a_choice; }))
    return std::nullopt;
  return explain_circle(collected, circle);
}

}  // namespace mpitune
