#include "tracing/analysis/exact_waits.h"

#include <unordered_map>

namespace mpitune {
namespace {

constexpr events::Time kQuickCallNs = 1000;
constexpr events::Time kShortestWorkNs = 5000;
constexpr size_t kMostWaitItems = size_t{1} << 23U;  // of about 64 bytes

}  // namespace

class WaitFinder::RankWaits final : public events::RankReader {
 public:
  RankWaits(WaitFinder& finder, const events::RankInfo& rank)
      : finder_(finder), rank_(rank.rank), own_(finder.ranks_.at(rank.rank)), threads_(rank.threads) {}

  void end_start_up(events::At at, const events::StartUpStep& step) override {
    if (step.is_init) own_.span.begin = at.time;
    left_mpi_ = at.time;
  }

  void enter(events::At at, const events::Call& call) override {
    if (call.depth != 0) return;
    ThreadState& thread = threads_[at.thread];
    thread.call = {call.function->info, call.source, at.time};
    thread.sends.clear();
    thread.meetings.clear();
    if (ends_work(at, call) && at.time - left_mpi_ > kShortestWorkNs && finder_.has_room())
      own_.span.work.push_back({call.function->info, call.source, left_mpi_, at.time});
    if (call.function->info->name == "MPI_Finalize") own_.span.end = at.time;
  }

  void leave(events::At at, const events::Call& call) override {
    ThreadState& thread = threads_[at.thread];
    if (ends_work(at, call)) left_mpi_ = at.time;
    const bool depends = thread.call.communicator != nullptr || call.function->is_probe;
    if (call.depth != 0 || !depends || call.function->is_test || at.time - call.entered <= kQuickCallNs) return;
    if (!finder_.has_room()) return;
    append(own_.sends, thread.sends);
    append(own_.meetings, thread.meetings);
    thread.call.left = at.time;
    thread.call.sends_end = static_cast<uint32_t>(own_.sends.size());
    thread.call.meetings_end = static_cast<uint32_t>(own_.meetings.size());
    if (call.function->is_probe) thread.probe = own_.calls.size();
    own_.calls.push_back(thread.call);
  }

  void send(events::At at, const events::Message& message) override {
    if (message.request != 0) {
      pending_sends_[message.request] = {message.id, message.communicator};
    } else {
      add_send(at, {message.id, message.communicator});
    }
  }

  void complete_send(events::At at, events::RequestId request) override {
    if (const auto send = pending_sends_.extract(request)) add_send(at, send.mapped());
  }

  void post_receive(events::At at, events::RequestId request) override { posted_[request] = at.time; }

  void cancel(events::At /*at*/, events::RequestId request) override {
    posted_.erase(request);
    pending_sends_.erase(request);
  }

  // A blocking probe has waited for the message that its thread receives next.
  void receive(events::At at, const events::Message& message) override {
    ThreadState& thread = threads_[at.thread];
    const auto wait_in = [&](SlowCall& call) {
      call.latest_sender = std::max(call.latest_sender, {message.sent_at, message.world_peer});
      call.communicator = message.communicator;
    };
    wait_in(thread.call);
    if (const auto probe = std::exchange(thread.probe, std::nullopt)) wait_in(own_.calls[*probe]);
    const auto post = posted_.extract(message.request);
    const events::Time posted = post ? post.mapped() : thread.call.entered;
    if (posted > message.sent_at && message.bytes > 0 && finder_.has_room())
      late_receives_.emplace_back(message.id, posted);
  }

  void collective(events::At at, const events::Collective& collective) override {
    arrive(collective, threads_[at.thread].call.entered);
    complete_collective(at, collective);
  }

  void begin_collective(events::At at, const events::Collective& collective) override { arrive(collective, at.time); }

  void complete_collective(events::At at, const events::Collective& collective) override {
    using enum events::Operation;
    if (!collective.id || collective.operation == kFreeCommunicator || collective.root == events::kRootInOwnGroup)
      return;
    const bool root_sends = has(std::array{kBroadcast, kScatter, kScatterv}, collective.operation);
    const bool root_receives = has(std::array{kReduce, kGather, kGatherv}, collective.operation);
    if ((root_sends && is_root(collective)) || (root_receives && !is_root(collective))) return;
    ThreadState& thread = threads_[at.thread];
    thread.meetings.push_back({{*collective.id, 0},
                               root_sends      ? Awaits::kRoot
                               : root_receives ? Awaits::kEarliestOther
                                               : Awaits::kLatest});
    thread.call.communicator = collective.communicator;
  }

  void begin_window_collective(events::At at, const events::WindowCollective& collective) override {
    const events::Window& window = *collective.window;
    ThreadState& thread = threads_[at.thread];
    const MeetingId id = {{window.communicator->index, ++window_collectives_[window.index]}, window.number + 1};
    if (finder_.has_room()) arrivals_.push_back({id, thread.call.entered, false});
    thread.meetings.emplace_back(id, Awaits::kLatest);
    thread.call.communicator = window.communicator;
  }

  void finish(events::Time end) override {
    if (own_.span.end == 0) own_.span.end = end;
    const std::lock_guard lock(finder_.mutex_);
    for (const auto& [id, posted] : late_receives_) finder_.late_receives_[id] = {posted, rank_};
    for (const auto& [id, time, as_root] : arrivals_) {
      Meeting& meeting = finder_.meetings_[id];
      const Arrival arrival{time, rank_};
      meeting.latest = std::max(meeting.latest, arrival);
      (as_root ? meeting.root : meeting.earliest_other) = as_root ? arrival : std::min(meeting.earliest_other, arrival);
    }
  }

 private:
  using Send = std::pair<events::MessageId, const events::Communicator*>;
  struct ThreadState {
    SlowCall call{};
    std::vector<events::MessageId> sends;
    std::vector<std::pair<MeetingId, Awaits>> meetings;
    std::optional<size_t> probe;
  };
  struct OwnArrival {
    MeetingId id;
    events::Time time;
    bool as_root;
  };

  // A call such as MPI_Comm_size is part of the work around it.
  static bool ends_work(events::At at, const events::Call& call) {
    return at.thread == 0 && call.function->info->role != Role::kLocal;
  }

  void add_send(events::At at, const Send& send) {
    threads_[at.thread].sends.push_back(send.first);
    threads_[at.thread].call.communicator = send.second;
  }

  [[nodiscard]] bool is_root(const events::Collective& collective) const {
    const events::Communicator& on = *collective.communicator;
    return collective.root == events::kRootIsSelf ||
           (collective.root >= 0 && on.other_group == nullptr && on.group->ranks[collective.root] == rank_);
  }

  void arrive(const events::Collective& collective, events::Time time) {
    if (collective.id && collective.root != events::kRootInOwnGroup && finder_.has_room())
      arrivals_.push_back({{*collective.id, 0}, time, is_root(collective)});
  }

  WaitFinder& finder_;
  int rank_;
  RankCalls& own_;
  std::vector<ThreadState> threads_;
  events::Time left_mpi_ = 0;  // on the first thread
  std::unordered_map<events::RequestId, Send> pending_sends_;
  std::unordered_map<events::RequestId, events::Time> posted_;
  std::map<uint32_t, uint64_t> window_collectives_;
  std::vector<std::pair<events::MessageId, events::Time>> late_receives_;
  std::vector<OwnArrival> arrivals_;
};

WaitFinder::WaitFinder(const events::Stream& stream) : is_partial_(stream.is_partial()), ranks_(stream.job().size) {}

std::unique_ptr<events::RankReader> WaitFinder::open_rank(const events::RankInfo& rank) {
  if (is_partial_) return std::make_unique<events::RankReader>();
  return std::make_unique<RankWaits>(*this, rank);
}

bool WaitFinder::has_room() { return items_.fetch_add(1, std::memory_order_relaxed) < kMostWaitItems; }

// A call that waits for several things waits for the last of them.
std::vector<Delay> WaitFinder::delays_of(const RankCalls& rank) const {
  std::vector<Delay> delays;
  size_t send = 0;
  size_t meeting = 0;
  for (const SlowCall& call : rank.calls) {
    Delay delay{call.function, call.source, call.communicator, WaitKind::kNone, kAny, call.entered, call.entered};
    const auto wait_for = [&](WaitKind kind, const Arrival& arrival) {
      const events::Time until = std::min(arrival.time, call.left);
      if (arrival.rank != kAny && until > delay.until)
        std::tie(delay.kind, delay.cause, delay.until) = std::tuple(kind, arrival.rank, until);
    };
    wait_for(WaitKind::kLateSender, call.latest_sender);
    for (; send < call.sends_end; ++send) {
      const auto posted = late_receives_.find(rank.sends[send]);
      if (posted != late_receives_.end() && posted->second.time < call.left)
        wait_for(WaitKind::kLateReceiver, posted->second);
    }
    for (; meeting < call.meetings_end; ++meeting) {
      const auto& [id, awaits] = rank.meetings[meeting];
      const auto found = meetings_.find(id);
      if (found == meetings_.end()) continue;
      const Meeting& all = found->second;
      wait_for(WaitKind::kCollective,
               std::array{all.latest, all.root, all.earliest_other}.at(static_cast<size_t>(awaits)));
    }
    if (delay.kind != WaitKind::kNone) delays.push_back(delay);
  }
  return delays;
}

std::optional<ExactWaits> WaitFinder::result() const {
  if (is_partial_ || items_ >= kMostWaitItems) return std::nullopt;
  ExactWaits exact;
  std::vector<RankSpan> spans;
  std::map<std::tuple<WaitKind, const FunctionInfo*, const CallSites::Source*>, WaitTable::Entry*> entries;
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    RankSpan& span = spans.emplace_back(ranks_[rank].span);
    span.delays = delays_of(ranks_[rank]);
    for (const Delay& delay : span.delays) {
      WaitTable::Entry*& entry = entries[{delay.kind, delay.function, delay.source}];
      if (entry == nullptr) entry = &exact.table.at(delay.kind, delay.function->name, delay.source);
      const double seconds = static_cast<double>(delay.until - delay.since) / 1e9;
      exact.table.add(*entry, delay.kind, rank, seconds, delay.communicator->name);
      entry->by_cause[delay.cause] += seconds;
    }
  }
  exact.critical_path = find_critical_path(std::move(spans));
  return exact;
}

}  // namespace mpitune
