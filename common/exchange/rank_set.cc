#include "common/exchange/rank_set.h"

#include <algorithm>

namespace mpitune {

RankSet::RankSet(std::vector<int> ranks) {
  std::sort(ranks.begin(), ranks.end());
  for (const int rank : ranks) append({rank, rank + 1});
}

RankSet RankSet::between(int first, int end) {
  RankSet set;
  set.append({first, end});
  return set;
}

void RankSet::append(Range range) {
  if (range.first >= range.end) return;
  if (!ranges_.empty() && range.first <= ranges_.back().end) {
    ranges_.back().end = std::max(ranges_.back().end, range.end);
  } else {
    ranges_.push_back(range);
  }
}

void RankSet::add(const RankSet& more) {
  if (more.empty()) return;
  if (empty() || more.lowest() >= ranges_.back().first) {
    for (const Range range : more.ranges_) append(range);
    return;
  }
  std::vector<Range> both(ranges_.size() + more.ranges_.size());
  std::merge(ranges_.begin(), ranges_.end(), more.ranges_.begin(), more.ranges_.end(), both.begin(),
             [](Range one, Range other) { return one.first < other.first; });
  ranges_.clear();
  for (const Range range : both) append(range);
}

RankSet RankSet::without(const RankSet& other) const {
  RankSet rest;
  auto taken = other.ranges_.begin();
  for (Range range : ranges_) {
    taken = std::partition_point(taken, other.ranges_.end(), [&](Range one) { return one.end <= range.first; });
    for (auto next = taken; next != other.ranges_.end() && next->first < range.end; ++next) {
      rest.append({range.first, next->first});
      range.first = next->end;
    }
    rest.append(range);
  }
  return rest;
}

int64_t RankSet::size() const {
  int64_t count = 0;
  for (const Range range : ranges_) count += range.end - range.first;
  return count;
}

bool RankSet::contains(int rank) const {
  const auto found = std::partition_point(ranges_.begin(), ranges_.end(), [&](Range one) { return one.end <= rank; });
  return found != ranges_.end() && found->first <= rank;
}

std::vector<int> RankSet::list() const {
  std::vector<int> ranks;
  for (const Range range : ranges_) {
    for (int rank = range.first; rank < range.end; ++rank) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace mpitune
