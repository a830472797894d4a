#include "tracing/analysis/critical_path.h"

#include <algorithm>
#include <utility>

#include "common/containers.h"
#include "tracing/analysis/waits.h"

namespace mpitune {

namespace {

using PathSeconds = std::map<std::array<std::string_view, 3>, std::map<int, double>>;

// Stretches must come from the latest to the earliest.
void add_stretch(PathSeconds& seconds, int rank, std::vector<Work>& work, events::Time since, events::Time until) {
  events::Time rest = until - since;
  for (; !work.empty() && work.back().until > since; work.pop_back()) {
    const Work& last = work.back();
    if (const events::Time overlap = std::min(last.until, until) - std::max(last.since, since); overlap > 0) {
      static const CallSites::Place kUnknown;
      const CallSites::Place& place = last.source != nullptr ? last.source->place : kUnknown;
      seconds[{last.function->name, place.place, place.caller}][rank] += static_cast<double>(overlap) / 1e9;
      rest -= overlap;
    }
    if (last.since < since) break;
  }
  seconds[{}][rank] += static_cast<double>(rest) / 1e9;
}

}  // namespace

// Walks back from the rank that finished last. Wherever that rank had waited, the path goes on in the one it waited
// for.
std::vector<report::PathStep> find_critical_path(std::vector<RankSpan> ranks) {
  constexpr size_t kMostSteps = 20;
  if (ranks.size() < 2) return {};
  for (RankSpan& rank : ranks) sort_smallest_first(rank.delays, &Delay::until);
  PathSeconds seconds;
  auto rank = static_cast<int>(std::ranges::max_element(ranks, {}, &RankSpan::end) - ranks.begin());
  for (events::Time now = ranks[rank].end;;) {
    std::vector<Delay>& delays = ranks[rank].delays;
    while (!delays.empty() && delays.back().until > now) delays.pop_back();
    const events::Time since = delays.empty() ? std::min(ranks[rank].begin, now) : delays.back().until;
    add_stretch(seconds, rank, ranks[rank].work, since, std::exchange(now, since));
    if (delays.empty()) break;
    rank = delays.back().cause;
    delays.pop_back();
  }
  std::vector<report::PathStep> steps;
  for (const auto& [at, by_rank] : seconds) {
    steps.push_back({std::string(at[0]), std::string(at[1]), 0, main_ranks(by_rank), std::string(at[2])});
    for (const auto& share : by_rank) steps.back().seconds += share.second;
  }
  sort_largest_first(steps, &report::PathStep::seconds);
  steps.resize(std::min(steps.size(), kMostSteps));
  return steps;
}

}  // namespace mpitune
