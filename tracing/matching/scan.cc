#include "tracing/matching/scan.h"

#include <set>

#include "tracing/job/records.h"

namespace mpitune {
namespace {

class Scanner {
 public:
  Scanner(RankScan& scan, const CommunicatorTable& communicators, bool with_sync_points)
      : scan_(scan),
        log_(scan.log),
        communicators_(communicators),
        views_(communicators.of_rank(scan.rank->metadata->rank)),
        functions_(scan.rank->journal->host().functions),
        with_sync_points_(with_sync_points),
        threads_(threads_of(*scan.rank).size()) {}

  void take(size_t number, const Record& record) {
    scan_.first_time = std::min(scan_.first_time, record.time);
    scan_.last_time = std::max(scan_.last_time, record.time);
    Thread& thread = threads_[number];
    switch (record.kind) {
      case RecordKind::kEnter:
        thread.entered = record;
        return;
      case RecordKind::kLeave:
        return leave(thread, record);
      case RecordKind::kSend:
        return send(record);
      case RecordKind::kReceivePosted:
        return post(record);
      case RecordKind::kReceive:
        return receive(record);
      case RecordKind::kSendDone:
      case RecordKind::kAbandoned:
      case RecordKind::kCancelled:
        return end_request(record);
      case RecordKind::kCommunicatorFreed:
        if (const auto* view = views_.communicator(record.communicator)) scan_.freed.push_back(view->index);
        return;
      case RecordKind::kPause:
      case RecordKind::kResume:
        return set_losing(thread, record.kind == RecordKind::kPause);
      default:
        scan_.has_gap |= record.kind == kGapBegins;
        if (record.kind == kGapBegins || record.kind == kGapEnds) set_losing(thread, record.kind == kGapBegins);
    }
  }

  void finish() {
    if (open_posts_ != 0) mark_receives_behind_wildcards();
    const auto& [journal, metadata, host] = *scan_.rank;
    const bool has_end = !journal->may_lack_end(metadata->rank) && !metadata->has_unrecorded_thread;
    scan_.has_totals = has_end && has(journal->host().in_step, metadata->rank);
    scan_.is_complete =
        has_end && scan_.last_segment == 0 && metadata->exit_state == ExitState::kFinalized && !has_unfinished_;
    scan_.has_all_lengths = scan_.is_complete && !lacks_a_length_ && open_posts_ == 0;
    scan_.has_threads = threads_.size() > 1;
  }

 private:
  static constexpr uint64_t kAnySender = UINT64_MAX;

  struct Thread {
    Record entered;
    bool is_losing = false;
  };

  [[nodiscard]] LogEntry entry_of(const Record& record, LogEntry::Kind kind) const {
    LogEntry entry{.time = record.time,
                   .bytes = record.first,
                   .communicator = CommunicatorTable::kNone,
                   .tag = record.tag,
                   .kind = kind};
    const auto* view = views_.communicator(record.communicator);
    if (view != nullptr && view->has_peer(record.peer) && record.tag >= 0) {
      entry.communicator = view->index;
      entry.peer = view->peers->ranks[record.peer];
    } else {
      entry.state = LogEntry::State::kDropped;
    }
    return entry;
  }

  void send(const Record& record) {
    const uint64_t index = log_.add(entry_of(record, LogEntry::Kind::kSend));
    if (record.second != 0) requests_.open(record.second, {index, true});
  }

  void post(const Record& record) {
    LogEntry entry = entry_of(record, LogEntry::Kind::kPost);
    entry.state = LogEntry::State::kNeverDone;
    if (const auto* view = views_.communicator(record.communicator); view != nullptr && entry.peer < 0) {
      entry.communicator = view->index;
      entry.number = view->has_peer(record.peer) ? view->peers->ranks[record.peer] : kAnySender;
    }
    // MPICH leaves the status of such a request empty.
    const bool lacks_length = functions_[record.function].name.starts_with("MPI_Isendrecv");
    lacks_a_length_ |= lacks_length;
    requests_.open(record.second, {log_.add(entry), false, true, lacks_length});
    ++open_posts_;
  }

  void receive(const Record& record) {
    LogEntry entry = entry_of(record, record.second == 0 ? LogEntry::Kind::kReceive : LogEntry::Kind::kArrival);
    if (const auto request = record.second == 0 ? std::nullopt : requests_.close(record)) {
      entry.number = request->index;
      entry.may_be_shorter = request->lacks_length;
      --open_posts_;
      log_.change(request->index, [&](LogEntry& post) {
        const uint64_t posted = post.time;
        post = entry;
        post.kind = LogEntry::Kind::kPost;
        post.other_time = std::exchange(post.time, posted);
      });
    } else if (record.second != 0) {
      entry.state = LogEntry::State::kDropped;
    }
    log_.add(entry);
  }

  void end_request(const Record& record) {
    const auto request = requests_.close(record);
    if (!request || record.kind != RecordKind::kCancelled) return;
    if (!request->is_send) --open_posts_;
    log_.change(request->index, [](LogEntry& entry) {
      if (entry.state != LogEntry::State::kDropped) entry.state = LogEntry::State::kCancelled;
    });
  }

  void leave(const Thread& thread, const Record& record) {
    lacks_a_length_ |= record.tag == kCallFailed;
    has_unfinished_ |= record.tag == kCallUnfinished;
    if (!with_sync_points_ || record.communicator == 0 || record.tag != 0 || thread.entered.function != record.function)
      return;
    // With nothing to move, an MPI may return at once; and the v-forms may leave out any member.
    const auto& [name, role] = functions_[record.function];
    const bool needs_all = role == Role::kAllreduce || name == "MPI_Allgather" || name == "MPI_Alltoall";
    const auto* view = views_.communicator(record.communicator);
    if (view == nullptr || !(role == Role::kBarrier || (needs_all && record.second != 0))) return;
    const auto& communicator = communicators_.entries()[view->index];
    if (communicator.other_group != nullptr || communicator.size() == 1) return;
    log_.add({.time = record.time,
              .other_time = thread.entered.time,
              .number = thread.entered.second,
              .communicator = view->index,
              .kind = LogEntry::Kind::kSyncPoint});
  }

  void mark_receives_behind_wildcards() {
    std::set<std::tuple<uint32_t, uint64_t, int32_t>> wildcards;
    for (uint64_t index = 0; index < log_.size(); ++index) {
      const LogEntry entry = log_.at(index);
      // What was posted before a loss has most likely ended in it, and is then part of the totals.
      if (entry.kind == LogEntry::Kind::kLossEnds) wildcards.clear();
      if (entry.state == LogEntry::State::kNeverDone && entry.peer < 0)
        wildcards.emplace(entry.communicator, entry.number, entry.tag);
      if (wildcards.empty() || !entry.takes_a_message() || entry.state != LogEntry::State::kKept) continue;
      const auto is_open = [&](uint64_t sender, int32_t tag) {
        return wildcards.contains({entry.communicator, sender, tag});
      };
      if (is_open(kAnySender, entry.tag) || is_open(kAnySender, kAny) || is_open(entry.peer, kAny))
        log_.change(index, [](LogEntry& receive) { receive.is_ambiguous = true; });
    }
  }

  void set_losing(Thread& thread, bool is_losing) {
    if (std::exchange(thread.is_losing, is_losing) == is_losing) return;
    losing_ += is_losing ? 1 : -1;
    if (losing_ != (is_losing ? 1 : 0)) return;
    log_.add({.time = scan_.last_time, .kind = is_losing ? LogEntry::Kind::kLossBegins : LogEntry::Kind::kLossEnds});
    ++scan_.last_segment;
  }

  RankScan& scan_;
  MessageLog& log_;
  const CommunicatorTable& communicators_;
  const CommunicatorTable::Views& views_;
  const std::vector<FunctionInfo>& functions_;
  bool with_sync_points_;
  std::vector<Thread> threads_;
  OpenRequests requests_;
  int losing_ = 0;
  int64_t open_posts_ = 0;
  bool lacks_a_length_ = false;
  bool has_unfinished_ = false;
};

}  // namespace

void scan_rank(RankScan& scan, const CommunicatorTable& communicators, bool with_sync_points) {
  const RankMetadata& metadata = *scan.rank->metadata;
  Scanner scanner(scan, communicators, with_sync_points);
  read_rank(*scan.rank, [&](size_t thread, const Record& record) { scanner.take(thread, record); });
  scanner.finish();
  scan.last_time = std::max({scan.last_time, metadata.last_seen, end_of_start_up(metadata)});
  scan.first_time = std::min(scan.first_time, metadata.spans.empty() ? scan.last_time : metadata.spans[0].begin);
}

}  // namespace mpitune
