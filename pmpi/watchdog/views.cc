#include "pmpi/watchdog/views.h"

#include "common/files.h"
#include "common/layout.h"
#include "platform/processes.h"
#include "platform/symbols.h"

namespace mpitune {
namespace {

struct StackRequest {
  int process = 0;
  int thread = 0;
  bool inside_mpi = false;
  MPITUNE_FIELDS(process, thread, inside_mpi)
};

// From the call's kEnter on; none outside a call.
std::vector<Record> open_records(const Lane& lane) {
  std::vector<Record> records = lane.read_latest(3).records;
  const auto last = std::find_if(records.rbegin(), records.rend(), [](const Record& record) {
    return record.kind == RecordKind::kEnter || record.kind == RecordKind::kLeave;
  });
  if (last == records.rend() || last->kind == RecordKind::kLeave) return {};
  return {std::prev(last.base()), records.end()};
}

void describe_call(ThreadView& view, const WatchedRank& rank, const std::vector<Record>& records) {
  if (records.empty() || !rank.communicators.contains(records[0].communicator)) return;
  const CommunicatorNote& communicator = rank.communicators.at(records[0].communicator);
  const std::vector<int> members = parse_ranges(communicator.members);
  view.communicator = communicator.id;
  view.communicator_size = static_cast<int>(members.size());
  view.collective = records[0].second;
  for (const auto& record : std::span(records).subspan(1)) {
    const int peer = record.peer >= 0 && record.peer < view.communicator_size ? members[record.peer] : kAny;
    view.transfers.push_back({record.kind == RecordKind::kSend, peer, record.tag});
  }
}

void add_stacks(ThreadViews& views, const std::vector<StackRequest>& requests) {
  for (auto& view : views) view.stack.problem = "no stack: reading it took too long";
  try {
    auto [ours, theirs] = socket_pair();
    const Child reader(helper_command("stacks", theirs.get()));
    theirs.reset();
    Channel channel(std::move(ours));
    channel.send("threads", requests);
    const double end = now_seconds() + 3;
    for (auto& view : views) view.stack = channel.expect("stack", end - now_seconds()).get<Stack>();
  } catch (const Error&) {
    // The rest keep their excuse.
  }
}

}  // namespace

bool is_waiting(const WatchedRank& rank, const WatchedLane& watched) {
  return rank.state.phase != Phase::kRunning || !open_records(watched.lane).empty();
}

std::string current_call(const Hello& job, const Lane& lane) {
  const auto records = open_records(lane);
  return records.empty() || records[0].function >= job.functions.size() ? "" : job.functions[records[0].function].name;
}

ThreadViews view_ranks(std::list<WatchedRank>& ranks, const Hello& job) {
  ThreadViews views;
  std::vector<StackRequest> requests;
  for (auto& rank : ranks) {
    for (auto& watched : rank.lanes) {
      if (!rank.is_live() || (&watched != &rank.lanes.front() && !is_waiting(rank, watched))) continue;
      const Phase phase = rank.state.phase;
      ThreadView& view = views.emplace_back(
          ThreadView{.rank = rank.note.rank,
                     .host = job.host,
                     .phase = phase,
                     .call = phase == Phase::kRunning ? current_call(job, watched.lane) : std::string(name_of(phase)),
                     .waited = watched.still.seconds(),
                     .stopped = process_is_stopped(rank.pid),
                     .traced = process_is_traced(rank.pid)});
      describe_call(view, rank, open_records(watched.lane));
      requests.push_back({rank.pid, thread_seen_from_here(rank.pid, watched.lane.thread()), !view.call.empty()});
    }
  }
  if (read_fact("/proc/sys/kernel/yama/ptrace_scope") == "1") {
    for (const auto& rank : ranks) rank.order(kAllowTracing);
    sleep_seconds(0.1);
  }
  add_stacks(views, requests);
  return views;
}

int run_stack_reader() {
  Channel watchdog{Fd(kParentChannel)};
  Symbols symbols;
  for (const auto& request : watchdog.expect("threads", 10).get<std::vector<StackRequest>>()) {
    watchdog.send("stack", read_stack(request.process, request.thread, request.inside_mpi, symbols));
  }
  return 0;
}

}  // namespace mpitune
