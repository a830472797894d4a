#include "daemon/watchdog/last_states.h"

#include <csignal>

#include "daemon/diagnosis/known_hangs.h"
#include "daemon/diagnosis/loaded_libraries.h"
#include "daemon/diagnosis/stack_evidence.h"
#include "daemon/watchdog/views.h"
#include "platform/processes.h"
#include "tracing/journal/open_call.h"

namespace mpitune {
namespace {

void store_last_state(WatchedRank& rank) {
  rank.last.phase = rank.state.phase;
  rank.last.settings = settings_of(rank);
  rank.metadata.last_state = encode(rank.last);
  rank.metadata_changed = true;
}

// The call that the dying thread is in or made last. Of any other rank, the latest of all its threads.
void find_last_call(WatchedRank& rank, const Hello& job) {
  const LastWords* const words = rank.last_words();
  const int dying = words != nullptr && words->stage >= LastWords::kSpoken ? words->thread : 0;
  std::pair<bool, uint64_t> best{false, 0};
  for (const auto& watched : rank.event_buffers) {
    const std::vector<Record> records = watched.event_buffer.read_latest(256).records;
    const std::vector<Record> open = open_call(records);
    const auto is_enter = [&](const Record& one) {
      return one.kind == RecordKind::kEnter && one.function < job.table.functions.size();
    };
    const auto latest = std::find_if(records.rbegin(), records.rend(), is_enter);
    if (latest == records.rend()) continue;
    const Record& call = !open.empty() && is_enter(open[0]) ? open[0] : *latest;
    const std::pair weight{dying != 0 && watched.event_buffer.thread() == dying, call.time};
    if (weight < best) continue;
    best = weight;
    rank.last.last_call = job.table.functions[call.function].name;
    rank.last.last_call_site = locate(rank.metadata.code, call.first);
    rank.last.was_inside_call = !open.empty();
    const auto failed = std::find_if(records.rbegin(), records.rend(), [&](const Record& one) {
      return one.kind == RecordKind::kLeave && one.tag == kCallFailed && one.function < job.table.functions.size();
    });
    rank.last.failed_call = failed != records.rend() ? job.table.functions[failed->function].name : "";
  }
}

}  // namespace

void begin_last_state(WatchedRank& rank, const Strings& modules) {
  rank.metadata.keeps_last_state = true;
  rank.usage = UsageWatch(rank.pid);
  rank.last.language = language_of(modules);
  // Its launcher's daemon, and the launcher or the remote shell that has started that.
  for (pid_t pid = rank.pid; rank.ancestors.size() < 2 && (pid = process_stat(pid).value_or(ProcessStat()).parent) > 1;)
    rank.ancestors.push_back(pid);
}

void keep_view(WatchedRank& rank, ThreadViews threads, RankView state) {
  constexpr size_t kMostEntries = 1024;
  forget_view_if_moved(rank);
  if (std::max({state.snapshot.pending.size(), state.snapshot.communicators.size(), state.traffic.size()}) >
      kMostEntries)
    state = {};
  for (ThreadView& thread : threads) {
    if (thread.waits.size() > kMostEntries) thread.waits.clear();
    // A stack that was read earlier, as for `mpitune status`, still holds.
    const auto earlier = std::find_if(rank.last.threads.begin(), rank.last.threads.end(),
                                      [&](const ThreadView& one) { return one.call == thread.call; });
    if (threads.size() != 1 || earlier == rank.last.threads.end() || thread.stack.frames.size() > 1) continue;
    thread.stack = earlier->stack;
    thread.limit = earlier->limit;
    correct_by_stack(thread);
  }
  rank.kept_progress = rank.progress();
  rank.last.seen_at = clock_ns();
  rank.last.threads = std::move(threads);
  rank.last.snapshot = std::move(state.snapshot);
  rank.last.traffic = std::move(state.traffic);
  store_last_state(rank);
}

void forget_view_if_moved(WatchedRank& rank) {
  if (rank.last.threads.empty() || rank.kept_progress == rank.progress()) return;
  rank.keep_again_at = 0;
  rank.last.threads.clear();
  rank.last.snapshot = {};
  rank.last.traffic.clear();
  rank.metadata.last_state.clear();
  rank.metadata_changed = true;
}

void hear_last_words(WatchedRank& rank, bool reads_stack) {
  LastWords& words = rank.event_buffers.at(0).event_buffer.last_words();
  rank.last.went_at = words.time;
  rank.last.status = words.status;
  if (words.status != 0 && process_is_alive(rank.pid)) {
    rank.usage.read_all();
    rank.last.overflowed_its_stack = words.status == SIGSEGV && rank.usage.is_stack_overflow(words.fault_address);
    if (reads_stack) rank.last.last_stack = stack_of(rank, words.thread);
  }
  words.stage = LastWords::kHeard;
}

void note_hang_up(WatchedRank& rank, uint64_t now) {
  if (rank.hung_up_at <= now) return;
  rank.hung_up_at = now;
  if (!rank.is_live()) return;
  if (!rank.last.status && rank.exit) rank.last.status = rank.exit->status();
  rank.last.launcher_had_gone = !all(rank.ancestors, process_is_alive);
}

void end_last_state(WatchedRank& rank, const Hello& job) {
  if (const LastWords* const words = rank.last_words(); words != nullptr && words->stage == LastWords::kSpoken)
    hear_last_words(rank, false);
  LastState& last = rank.last;
  // A program may have closed its descriptors long before.
  const uint64_t now = clock_ns();
  const bool has_just_hung_up = rank.hung_up_at <= now && now - rank.hung_up_at < 10'000'000'000;
  if (last.went_at == 0) last.went_at = has_just_hung_up ? rank.hung_up_at : now;
  if (!last.status && rank.exit) last.status = rank.exit->status();
  last.handles_cancellation = rank.state.handles_cancellation;
  find_last_call(rank, job);
  if (last.last_call == "MPI_Abort" && process_is_alive(rank.pid)) rank.usage.read_all();
  rank.usage.note_end();
  last.usage = rank.usage.usage();
  forget_view_if_moved(rank);
  if (last.threads.empty()) {
    last.seen_at = clock_ns();
    last.threads = threads_by_records(rank, job);
  }
  store_last_state(rank);
}

}  // namespace mpitune
