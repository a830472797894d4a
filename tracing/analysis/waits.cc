#include "tracing/analysis/waits.h"

#include <algorithm>

#include "common/containers.h"

namespace mpitune {

WaitTable::Entry& WaitTable::at(WaitKind kind, const std::string& function, const CallSites::Source* source) {
  return entries_[{kind, function, source != nullptr ? source->place.place : "",
                   source != nullptr ? source->place.caller : ""}];
}

void WaitTable::add(Entry& entry, WaitKind kind, int rank, double seconds, const std::string& communicator) {
  entry.seconds += seconds;
  entry.by_communicator[communicator] += seconds;
  (kind == WaitKind::kCollective ? by_rank_[rank].in_collectives : by_rank_[rank].for_messages) += seconds;
}

WaitTable::Seconds WaitTable::of_rank(int rank) const {
  return by_rank_.contains(rank) ? by_rank_.at(rank) : Seconds();
}

double WaitTable::total() const {
  double seconds = 0;
  for (const auto& entry : entries_) seconds += entry.second.seconds;
  return seconds;
}

double WaitTable::at_site(const CallSites::Site& site) const {
  double seconds = 0;
  for (const WaitKind kind : {WaitKind::kLateReceiver, WaitKind::kLateSender, WaitKind::kCollective}) {
    const auto found = entries_.find({kind, site.function, site.place.place, site.place.caller});
    if (found != entries_.end()) seconds += found->second.seconds;
  }
  return seconds;
}

std::vector<report::Wait> WaitTable::longest(size_t most) const {
  std::vector<report::Wait> waits;
  for (const auto& [key, entry] : entries_) {
    if (entry.seconds < 1e-6) continue;
    const auto usual = std::max_element(entry.by_communicator.begin(), entry.by_communicator.end(),
                                        [](const auto& one, const auto& other) { return one.second < other.second; });
    waits.push_back({std::string(name_of(key.kind)), key.function, key.place, key.caller, usual->first, entry.seconds,
                     main_ranks(entry.by_cause), is_estimated_});
  }
  sort_largest_first(waits, &report::Wait::seconds);
  waits.resize(std::min(waits.size(), most));
  return waits;
}

std::vector<int> main_ranks(const std::map<int, double>& shares) {
  constexpr size_t kMostRanks = 16;
  std::vector<std::pair<double, int>> largest_first;
  largest_first.reserve(shares.size());
  for (const auto& [rank, share] : shares) largest_first.emplace_back(-share, rank);
  std::sort(largest_first.begin(), largest_first.end());
  std::vector<int> ranks;
  for (const auto& [negated, rank] : largest_first) {
    if (negated < 0 && negated <= largest_first[0].first / 2 && ranks.size() < kMostRanks) ranks.push_back(rank);
  }
  std::sort(ranks.begin(), ranks.end());
  return ranks;
}

}  // namespace mpitune
