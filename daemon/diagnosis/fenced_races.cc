#include "daemon/diagnosis/fenced_races.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/containers.h"

namespace mpitune {
namespace {

using RanksAccess = std::pair<int, const FencedAccess*>;

Announcement explain_fenced_race(RanksAccess one, RanksAccess other) {
  if (one.second->function == "MPI_Win_fence") std::swap(one, other);
  const FencedAccess& access = *one.second;
  const bool breaks_promise = other.second->function == "MPI_Win_fence";
  Announcement announcement{
      {.id = "data-race",
       .message =
           breaks_promise
               ? fmt::format("rank {} writes to the window of rank {}, which has asserted MPI_MODE_NOPUT", one.first,
                             access.target)
               : fmt::format(
                     "ranks {} and {} access byte {} of rank {}'s window between the same two fences, and one writes",
                     one.first, other.first, std::max(access.first, other.second->first), access.target),
       .remedy =
           breaks_promise ? "remove the assertion" : "put a fence between the accesses, or use MPI_Accumulate for both",
       .ranks = {std::min(one.first, other.first), std::max(one.first, other.first)},
       .subject = std::min(access.site.text(), other.second->site.text()) +
                  std::max(access.site.text(), other.second->site.text())}};
  for (const auto& [rank, call] : {one, other})
    announcement.finding.evidence.push_back(
        fmt::format("rank {}: {}, at {}", rank, call->function, announcement.mention(call->site)));
  return announcement;
}

}  // namespace

std::vector<Announcement> find_fenced_races(const Job& job) {
  constexpr size_t kMostRaces = 8;
  constexpr size_t kMostOverlapping = 16;  // that each access is compared with
  std::map<std::pair<uint64_t, int>, std::vector<RanksAccess>> by_target;
  for (const auto& [number, rank] : job.ranks) {
    for (const FencedAccess& access : rank.metadata->fenced_accesses)
      by_target[{access.epoch, access.target}].emplace_back(number, &access);
  }
  std::vector<Announcement> races;
  for (auto& [target, accesses] : by_target) {
    sort_smallest_first(accesses, [](const RanksAccess& one) { return one.second->first; });
    std::vector<RanksAccess> open;
    for (const RanksAccess& next : accesses) {
      std::erase_if(open, [&](const RanksAccess& one) { return one.second->end <= next.second->first; });
      const auto rival = std::ranges::find_if(open, [&](const RanksAccess& one) {
        return one.first != next.first && one.second->conflicts_with(*next.second);
      });
      if (rival != open.end() && races.size() < kMostRaces) {
        Announcement race = explain_fenced_race(*rival, next);
        if (!any(races, [&](const Announcement& known) { return known.finding.subject == race.finding.subject; }))
          races.push_back(std::move(race));
      }
      if (open.size() < kMostOverlapping) open.push_back(next);
    }
  }
  return races;
}

}  // namespace mpitune
