#include "daemon/recorder/cpu_sampler.h"

#include "platform/processes.h"
#include "tracing/journal/open_call.h"

namespace mpitune {
namespace {

bool is_past_init(const WatchedRank& rank) { return rank.is_live() && rank.state.phase == Phase::kRunning; }

// With the call that is under way.
uint64_t mpi_ticks_until(const EventBuffer& event_buffer, uint64_t now) {
  const std::vector<Record> open = open_call(event_buffer.read_latest(8).records);
  return event_buffer.ticks_in_mpi() + (open.empty() ? 0 : now - std::min(now, open[0].time));
}

}  // namespace

// The rank's first thread comes first in `loads`.
void CpuSampler::read_rank(WatchedRank& rank, double seconds, SeenThreads& now, ThreadLoads& loads) const {
  std::vector<ThreadTimes> threads = read_thread_times(rank.pid);
  std::partition(threads.begin(), threads.end(), [&](const ThreadTimes& one) { return one.thread == rank.pid; });
  for (const ThreadTimes& times : threads) now[times.thread].times = times;
  for (const WatchedThread& watched : rank.event_buffers) {
    const EventBuffer& event_buffer = watched.event_buffer;
    const auto seen =
        event_buffer.thread() != 0 ? now.find(thread_seen_from_here(rank.pid, event_buffer.thread())) : now.end();
    if (seen == now.end()) continue;
    seen->second.ticks = event_buffer.now();
    seen->second.mpi_ticks += mpi_ticks_until(event_buffer, seen->second.ticks);
  }
  const auto grown = [](uint64_t after, uint64_t before) {
    return static_cast<double>(after - std::min(after, before));
  };
  int busy = 0;
  for (const ThreadTimes& times : threads) {
    if (!seen_.contains(times.thread)) continue;
    const Seen& before = seen_.at(times.thread);
    const Seen& after = now.at(times.thread);
    ThreadLoad load{.rank = rank.metadata.rank,
                    .running = grown(times.running_ns, before.times.running_ns) / 1e9 / seconds,
                    .queued = grown(times.queued_ns, before.times.queued_ns) / 1e9 / seconds,
                    .in_mpi = grown(after.mpi_ticks, before.mpi_ticks) / (grown(after.ticks, before.ticks) + 1)};
    if (load.demand() < 0.01 && times.thread != rank.pid) continue;
    load.cpus = allowed_cpus(times.thread);
    busy += load.demand() > 0.6 ? 1 : 0;
    loads.push_back(load);
  }
  CpuUse& use = rank.metadata.profile.cpu;
  use.threads = std::max(use.threads, static_cast<int>(threads.size()));
  use.busy_threads = std::max(use.busy_threads, busy);
}

std::optional<Finding> CpuSampler::sample(std::list<WatchedRank>& ranks, LauncherKind launcher) {
  const double now = now_seconds();
  const double seconds = now - sampled_at_;
  const double interval = crowded_looks_ == 1 ? 0.5 : std::clamp((sampled_at_ - began_at_) / 4, 0.45, 30.0);
  if (seconds < interval || !any(ranks, is_past_init)) return std::nullopt;
  if (std::exchange(sampled_at_, now) == 0) began_at_ = now;
  SeenThreads seen;
  ThreadLoads loads;
  std::vector<std::pair<WatchedRank*, size_t>> first_threads;
  for (WatchedRank& rank : ranks) {
    const size_t first = loads.size();
    if (is_past_init(rank)) read_rank(rank, seconds, seen, loads);
    if (loads.size() > first) first_threads.emplace_back(&rank, first);
  }
  seen_ = std::move(seen);
  for (const auto& [rank, first] : first_threads) {
    const ThreadLoad& load = loads[first];
    // A thread that sleeps for much of the time is not held up by the CPU.
    if (load.demand() > 0.85 && load.queued > 0.02 && !job_fills(load.cpus, loads))
      rank->metadata.profile.cpu.displaced_ns += static_cast<uint64_t>(std::min(load.queued, 1.0) * seconds * 1e9);
  }
  // The daemon runs on any CPU that the job's cgroup allows.
  std::optional<Finding> finding = has_warned_ ? std::nullopt : explain_crowding(loads, allowed_cpus(0), launcher);
  crowded_looks_ = finding ? crowded_looks_ + 1 : 0;
  if (crowded_looks_ < 2) return std::nullopt;
  has_warned_ = true;
  return finding;
}

}  // namespace mpitune
