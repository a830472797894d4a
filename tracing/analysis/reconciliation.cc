#include "tracing/analysis/reconciliation.h"

#include <bit>

#include "tracing/analysis/lost_partners.h"
#include "tracing/analysis/meetings.h"
#include "tracing/analysis/parallel.h"
#include "tracing/analysis/replay.h"

namespace mpitune {
namespace {

// A wall clock may be unset, and no other host may come to lie before the trace's time 0.
constexpr int64_t kEarliestWallOffset = int64_t{1} << 56U;

std::vector<ClockFacts> clock_facts(const std::vector<Survey>& surveys, size_t clocks) {
  std::vector<ClockFacts> facts(clocks);
  for (const Survey& survey : surveys) {
    if (survey.rank == nullptr) continue;
    ClockFacts& host = facts[survey.clock];
    host.wall_offset = std::max(survey.rank->journal->host().wall_offset_ns, kEarliestWallOffset);
    host.first_time = std::min(host.first_time, survey.first_time);
    host.last_time = std::max(host.last_time, survey.last_time);
    const auto& spans = survey.rank->note->spans;
    // No rank waits for another in MPI_Session_init.
    if (!spans.empty() && spans[0].end != 0 && spans[0].name.starts_with("MPI_Init"))
      host.init_end = std::min(host.init_end.value_or(UINT64_MAX), spans[0].end);
  }
  return facts;
}

}  // namespace

Reconciliation::Reconciliation(const Job& job, const std::string& folder, size_t memory)
    : communicators(job), scratch(folder), frees(communicators.entries().size()) {
  const size_t page = std::clamp<size_t>(memory / sizeof(LogEntry) / job.size, 16, 16384);
  surveys.assign(job.size, {MessageLog(scratch, std::bit_width(page) - 1)});
  // Helpers that share a host's name may still be in containers with clocks of their own.
  std::map<const Journal*, size_t> clock_numbers;
  for (const auto& [number, rank] : job.ranks) {
    surveys[number].rank = &rank;
    surveys[number].clock = clock_numbers.emplace(rank.journal, clock_numbers.size()).first->second;
  }
  const bool has_several_clocks = clock_numbers.size() > 1;
  in_parallel(surveys.size(), [&](size_t rank) {
    if (surveys[rank].rank != nullptr) survey_rank(surveys[rank], communicators, has_several_clocks);
  });
  drop_those_with_lost_partners(surveys, communicators);
  ClockEstimator estimator(clock_facts(surveys, clock_numbers.size()));
  if (has_several_clocks) {
    compare_meetings(surveys, communicators, estimator);
    replay_messages(surveys, estimator.first_guess(), &estimator);
  }
  clocks = estimator.estimate();
  unmatched_sends = replay_messages(surveys, clocks, nullptr);

  for (const Survey& survey : surveys) {
    is_partial |= !survey.is_whole;
    for (const uint32_t communicator : survey.freed) ++frees[communicator];
    if (survey.rank == nullptr) continue;
    begin = std::min(begin, clocks[survey.clock].at(survey.first_time));
    end = std::max(end, clocks[survey.clock].at(survey.last_time));
  }
}

}  // namespace mpitune
