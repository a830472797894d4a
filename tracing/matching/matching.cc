#include "tracing/matching/matching.h"

#include <bit>

#include "tracing/job/parallel.h"
#include "tracing/matching/lost_partners.h"
#include "tracing/matching/replay.h"
#include "tracing/matching/sync_points.h"

namespace mpitune {
namespace {

// A wall clock may be unset, and no other host may come to lie before the trace's time 0.
constexpr int64_t kEarliestWallOffset = int64_t{1} << 56U;

std::vector<ClockFacts> clock_facts(const std::vector<RankScan>& scans, size_t clocks) {
  std::vector<ClockFacts> facts(clocks);
  for (const RankScan& scan : scans) {
    if (scan.rank == nullptr) continue;
    ClockFacts& host = facts[scan.clock];
    host.wall_offset = std::max(scan.rank->journal->host().wall_offset_ns, kEarliestWallOffset);
    host.first_time = std::min(host.first_time, scan.first_time);
    host.last_time = std::max(host.last_time, scan.last_time);
    const auto& spans = scan.rank->metadata->spans;
    // No rank waits for another in MPI_Session_init.
    if (!spans.empty() && spans[0].end != 0 && spans[0].name.starts_with("MPI_Init"))
      host.init_end = std::min(host.init_end.value_or(UINT64_MAX), spans[0].end);
  }
  return facts;
}

}  // namespace

MatchedJob::MatchedJob(const Job& job, const std::string& folder, size_t memory)
    : communicators(job), scratch(folder), frees(communicators.entries().size()) {
  const size_t page = std::clamp<size_t>(memory / sizeof(LogEntry) / job.size, 16, 16384);
  scans.assign(job.size, {MessageLog(scratch, std::bit_width(page) - 1)});
  // Daemons that share a host's name may still be in containers with clocks of their own.
  std::map<const Journal*, size_t> clock_numbers;
  for (const auto& [number, rank] : job.ranks) {
    scans[number].rank = &rank;
    scans[number].clock = clock_numbers.emplace(rank.journal, clock_numbers.size()).first->second;
  }
  const bool has_several_clocks = clock_numbers.size() > 1;
  in_parallel(scans.size(), [&](size_t rank) {
    if (scans[rank].rank != nullptr) scan_rank(scans[rank], communicators, has_several_clocks);
  });
  drop_those_with_lost_partners(scans, communicators);
  ClockEstimator estimator(clock_facts(scans, clock_numbers.size()));
  if (has_several_clocks) {
    compare_sync_points(scans, communicators, estimator);
    replay_messages(scans, estimator.first_guess(), &estimator);
  }
  clocks = estimator.estimate();
  unmatched_sends = replay_messages(scans, clocks, nullptr);

  for (const RankScan& scan : scans) {
    is_partial |= !scan.is_complete;
    for (const uint32_t communicator : scan.freed) ++frees[communicator];
    if (scan.rank == nullptr) continue;
    begin = std::min(begin, clocks[scan.clock].at(scan.first_time));
    end = std::max(end, clocks[scan.clock].at(scan.last_time));
  }
}

}  // namespace mpitune
