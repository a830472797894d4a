#include "daemon/watchdog/views.h"

#include <sys/syscall.h>

#include "common/debug_log.h"
#include "common/files.h"
#include "common/layout.h"
#include "daemon/diagnosis/known_hangs.h"
#include "daemon/diagnosis/source_lines.h"
#include "daemon/diagnosis/stack_evidence.h"
#include "daemon/watchdog/last_states.h"
#include "platform/processes.h"
#include "tracing/journal/open_call.h"
#include "tracing/journal/totals.h"

namespace mpitune {
namespace {

struct StackRequest {
  int process = 0;
  int thread = 0;  // as the process knows it
  bool inside_mpi = false;
  MPITUNE_FIELDS(process, thread, inside_mpi)
};

// Each is answered with a StackRead of its own, since the next one may hang.
struct ReadStacks {
  std::vector<StackRequest> threads;
  MPITUNE_MESSAGE(ReadStacks, threads)
};
struct StackRead {
  Stack stack;
  MPITUNE_MESSAGE(StackRead, stack)
};

// A polling thread is between calls as often as in one, and its last poll stands for all. Local calls are passed
// over: a thread that computes for hours may be caught in one.
std::vector<Record> current_records(const Hello& job, const WatchedThread& watched) {
  const std::vector<Record> latest = watched.event_buffer.read_latest(256).records;
  if (!watched.is_polling()) {
    const std::vector<Record> open = open_call(latest);
    const bool counts = !open.empty() && open[0].function < job.table.functions.size() &&
                        job.table.functions[open[0].function].role != Role::kLocal;
    return counts ? open : std::vector<Record>();
  }
  const auto function = static_cast<uint16_t>(watched.event_buffer.polled().get());
  const auto poll = std::find_if(latest.rbegin(), latest.rend(), [&](const Record& record) {
    return record.kind == RecordKind::kEnter && record.function == function;
  });
  return {poll != latest.rend() ? *poll : Record{.function = function}};
}

std::vector<Wait> waits_in_records(const WatchedRank& rank, const FunctionInfo& function, CallKind kind,
                                   const std::vector<Record>& records) {
  const Record& entered = records[0];
  if (!rank.communicators.contains(entered.communicator)) return {};
  const CommunicatorMetadata& communicator = rank.communicators.at(entered.communicator);
  if (entered.second != 0) return {{Wait::kCollective, function.name, communicator.id, kAny, 0, entered.second}};
  if (function.role != Role::kPointToPoint) return {};
  const std::vector<int> peers = parse_ranges(communicator.remote.empty() ? communicator.members : communicator.remote);
  std::vector<Wait> waits;
  for (const auto& record : records) {
    const bool sends = record.kind == RecordKind::kSend;
    if ((!sends && &record != &entered) || record.peer == kNoPeer || record.peer >= std::ssize(peers)) continue;
    waits.push_back({sends ? Wait::kSend : Wait::kReceive, function.name, communicator.id,
                     record.peer < 0 ? kAny : peers[record.peer], record.tag, 0, sends ? record.first : 0,
                     send_mode_of(kind)});
  }
  return waits;
}

// pthread_join sleeps, with no time limit, on a word that holds the other thread's id.
bool joins_another(const WatchedRank& rank, pid_t thread) {
  const Strings call = system_call_of(rank.pid, thread);
  return call.size() > 4 && parse_integer(call[0]) == SYS_futex && call[4] == "0x0" &&
         any(rank.event_buffers, [&](const WatchedThread& other) {
           return other.event_buffer.thread() != 0 && call[3] == fmt::format("{:#x}", other.event_buffer.thread());
         });
}

ThreadView view_thread(const WatchedRank& rank, WatchedThread& watched, const Hello& job, const Snapshot& snapshot) {
  ThreadView view{.rank = rank.metadata.rank,
                  .host = job.host,
                  .phase = rank.state.phase,
                  .waited = watched.still.seconds(),
                  .polls = watched.is_polling(),
                  .stopped = process_is_stopped(rank.pid),
                  .traced = process_is_traced(rank.pid)};
  const std::vector<Record> records = current_records(job, watched);
  if (view.phase != Phase::kRunning) {
    view.call = name_of(view.phase);
  } else if (!records.empty() && records[0].function < job.table.functions.size()) {
    const FunctionInfo& function = job.table.functions[records[0].function];
    view.call = function.name;
    if (const uint64_t site = records[0].first) view.stack.frames = {{locate(rank.metadata.code, site - 1)}};
    const CallKind kind = job.table.kinds.at(records[0].function);
    view.waits_elsewhere = kind == CallKind::kWaitsElsewhere;
    if (!view.waits_elsewhere) view.waits = waits_in_records(rank, function, kind, records);
    view.any_will_do = kind == CallKind::kWaitsForAny;
    for (const auto& awaited : snapshot.awaited) {
      if (function.role == Role::kCompletion && kind != CallKind::kFreesOrLooks &&
          awaited.thread == watched.event_buffer.thread())
        view.waits = awaited.waits;
    }

  } else {
    view.joins = joins_another(rank, thread_seen_from_here(rank.pid, watched.event_buffer.thread()));
  }
  return view;
}

Snapshot receive_snapshot(WatchedRank& rank, double until) {
  try {
    return rank.orders.expect<Snapshot>(std::max(until - now_seconds(), 0.01));
  } catch (const Error&) {
    return {};
  }
}

RankView view_rank(WatchedRank& rank, double until) {
  RankView view{rank.metadata.rank};
  if (rank.is_live() && rank.state.phase == Phase::kRunning) view.snapshot = receive_snapshot(rank, until);
  if (rank.metadata.exit_state == ExitState::kFinalized)
    view.snapshot = {.is_whole = !rank.metadata.balances.empty(), .is_finalizing = true};
  view.traffic = sum_traffic(rank.all_event_buffers());
  return view;
}

void add_latest_collectives(JobView& view, const WatchedRank& rank, const Hello& job) {
  constexpr size_t kCollectivesKept = 32;
  for (const auto& watched : rank.event_buffers) {
    CollectiveCalls calls;
    add_collective_calls(calls, watched.event_buffer.read_latest(512).records, rank.metadata, job.table.functions,
                         rank.communicators);
    for (const auto& call : std::span(calls).last(std::min(calls.size(), kCollectivesKept)))
      view.latest_collectives.push_back({call, RankSet::of(call.rank)});
  }
}

// A thread has a second event buffer while MPI_Pcontrol has paused it.
bool is_shown(const Hello& job, const WatchedRank& rank, const WatchedThread& watched) {
  if (is_waiting(job, rank, watched)) return true;
  return &watched == &rank.event_buffers.front() && !any(rank.event_buffers, [&](const WatchedThread& other) {
    return other.event_buffer.thread() == watched.event_buffer.thread() && is_waiting(job, rank, other);
  });
}

// The interpreter's frames do not show the line of Python, but the call's record does.
void add_python_frame(Stack& stack, const CodeAddress& site) {
  if (!site.is_python()) return;
  const auto wrapper = std::find_if(stack.frames.rbegin(), stack.frames.rend(), is_mpitunes);
  stack.frames.insert(wrapper != stack.frames.rend() ? wrapper.base() : stack.frames.end(), Symbols().at(site));
}

void add_stacks(ThreadViews& views, const std::vector<StackRequest>& requests) {
  std::vector<CodeAddress> sites;
  for (auto& view : views) {
    sites.push_back(view.stack.frames.empty() ? CodeAddress() : view.stack.frames[0].address);
    view.stack = {.problem = "no stack: reading it took too long"};
  }
  try {
    auto [ours, theirs] = socket_pair();
    const Child reader(helper_command("stacks", theirs.get()));
    theirs.reset();
    Channel channel(std::move(ours));
    channel.send(ReadStacks{requests});
    const double end = now_seconds() + std::min(3 + 0.05 * static_cast<double>(views.size()), 10.0);
    for (auto& view : views) view.stack = channel.expect<StackRead>(end - now_seconds()).stack;
  } catch (const Error&) {
    // The rest keep their excuse.
  }
  for (size_t view = 0; view < views.size(); ++view) add_python_frame(views[view].stack, sites[view]);
}

void ask_for_snapshot(WatchedRank& rank) {
  try {
    while (rank.orders.fd() >= 0 && rank.orders.receive(0)) {
      // An answer that came too late for an earlier look.
    }
  } catch (const Error&) {
    return;
  }
  if (rank.is_live() && rank.state.phase == Phase::kRunning) rank.order(kDescribe);
}

void allow_tracing(const std::list<WatchedRank>& ranks) {
  if (read_fact("/proc/sys/kernel/yama/ptrace_scope") != "1") return;
  for (const auto& rank : ranks) rank.order(kAllowTracing);
  sleep_seconds(0.1);
}

// `requests` gets one entry for each thread.
ThreadViews view_threads(WatchedRank& rank, const Hello& job, Snapshot& snapshot, std::vector<StackRequest>& requests) {
  ThreadViews threads;
  for (auto& watched : rank.event_buffers) {
    if (!is_shown(job, rank, watched)) continue;
    const ThreadView& thread = threads.emplace_back(view_thread(rank, watched, job, snapshot));
    requests.push_back({rank.pid, watched.event_buffer.thread(), !thread.call.empty() && !thread.polls});
  }
  // What was read of a rank that has moved meanwhile does not belong together.
  for (const auto& watched : rank.event_buffers) {
    if (watched.seen == rank.progress_of(watched)) continue;
    snapshot.is_whole = false;
    for (ThreadView& thread : threads) thread.waits.clear();
  }
  snapshot.awaited.clear();
  return threads;
}

}  // namespace

bool is_waiting(const Hello& job, const WatchedRank& rank, const WatchedThread& watched) {
  if (rank.state.phase != Phase::kRunning) return rank.state.phase != Phase::kBeforeInit;
  return watched.event_buffer.thread() != 0 && !current_records(job, watched).empty();
}

std::string current_call(const Hello& job, const WatchedThread& watched) {
  const auto records = current_records(job, watched);
  return records.empty() || records[0].function >= job.table.functions.size()
             ? ""
             : job.table.functions[records[0].function].name;
}

JobView view_ranks(std::list<WatchedRank>& ranks, const Hello& job) {
  JobView view{job.mpi};
  std::vector<StackRequest> requests;
  allow_tracing(ranks);
  std::for_each(ranks.begin(), ranks.end(), ask_for_snapshot);
  const double until = now_seconds() + 0.8;
  std::vector<std::tuple<WatchedRank*, uint64_t, size_t, size_t>> seen;  // its progress, state and number of threads
  for (auto& rank : ranks) {
    if (!rank.greeted) continue;
    view.ranks = std::max(view.ranks, rank.metadata.ranks);
    view.attendance = std::max(view.attendance, rank.state.attendance);
    view.transport.fill_gaps_from(rank.metadata.transport);
    view.transport.fill_gaps_from(rank.metadata.trial_transport);
    view.settings.merge(settings_of(rank));
    const uint64_t progress = rank.progress();
    Snapshot& snapshot = view.states.emplace_back(view_rank(rank, until)).snapshot;
    add_latest_collectives(view, rank, job);
    if (!rank.is_live()) continue;
    ThreadViews threads = view_threads(rank, job, snapshot, requests);
    rank.usage.read_all();
    for (ThreadView& thread : threads) thread.limit = reached_limit(rank.usage.usage());
    seen.emplace_back(&rank, progress, view.states.size() - 1, threads.size());
    append(view.threads, threads);
  }
  add_stacks(view.threads, requests);
  std::for_each(view.threads.begin(), view.threads.end(), correct_by_stack);
  for (auto thread = view.threads.begin(); const auto& [rank, progress, state, threads] : seen) {
    const auto first = std::exchange(thread, thread + static_cast<ptrdiff_t>(threads));
    if (rank->progress() == progress) keep_view(*rank, {first, thread}, view.states[state]);
  }
  return view;
}

void keep_views_of(const std::vector<WatchedRank*>& blocked, const Hello& job) {
  for (WatchedRank* rank : blocked) ask_for_snapshot(*rank);
  const double until = now_seconds() + 0.3;
  for (WatchedRank* rank : blocked) {
    const uint64_t progress = rank->progress();
    RankView state = view_rank(*rank, until);
    std::vector<StackRequest> unused;
    ThreadViews threads = view_threads(*rank, job, state.snapshot, unused);
    if (rank->progress() == progress) keep_view(*rank, std::move(threads), std::move(state));
  }
}

ThreadViews threads_by_records(WatchedRank& rank, const Hello& job) {
  Snapshot none;
  std::vector<StackRequest> unused;
  ThreadViews threads = view_threads(rank, job, none, unused);
  if (all(rank.event_buffers, [&](const WatchedThread& one) { return one.seen == rank.progress_of(one); }))
    return threads;
  for (ThreadView& thread : threads) thread.waited = 0;
  return threads;
}

Stack stack_of(const WatchedRank& rank, int thread) {
  ThreadViews views(1);
  add_stacks(views, {{rank.pid, thread, true}});
  return views[0].stack;
}

// This process has the environment of its first rank, from before mpitune changed any.
Variables settings_of(const WatchedRank& rank) {
  static const Variables inherited = settings_that_remedies_name(current_environment());
  Variables settings = settings_that_remedies_name(rank.metadata.settings);
  settings.insert(inherited.begin(), inherited.end());
  return settings;
}

int run_stack_reader() {
  Channel asker{Fd(kParentChannel)};
  Symbols symbols;
  const auto message = asker.receive(10);
  if (!message) return 1;
  dispatch(*message, std::type_identity<std::variant<RaiseFinding, ReadStacks>>(),
           Overloads{[&](const RaiseFinding& raised) {
                       asker.send(FindingToPrint{with_source_lines(raised.announcement, symbols)});
                     },
                     [&](const ReadStacks& request) {
                       log_info("reading {} stacks", request.threads.size());
                       for (const auto& one : request.threads)
                         asker.send(StackRead{read_stack(one.process, thread_seen_from_here(one.process, one.thread),
                                                         one.inside_mpi, symbols)});
                     }});
  return 0;
}

}  // namespace mpitune
