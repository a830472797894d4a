#include "tracing/analysis/overview.h"

#include <algorithm>

namespace mpitune {

// Most of what programs wait for is messages.
Activity activity_of(Role role) {
  if (role == Role::kPointToPoint || role == Role::kCompletion) return Activity::kPointToPoint;
  return is_collective(role) ? Activity::kCollective : Activity::kOtherMpi;
}

void Overview::Strip::add(Activity activity, int64_t from, int64_t to) {
  from = std::max(from - begin_, covered_until_);
  to = std::min(to - begin_, width_ * kBins);
  for (; from < to; covered_until_ = from) {
    while ((bin_ + 1) * width_ <= from) ++bin_;
    const int64_t end = std::min(to, (bin_ + 1) * width_);
    ns_[static_cast<size_t>(activity)][bin_] += static_cast<double>(end - from);
    from = end;
  }
}

Overview::Overview(int ranks, int64_t begin, int64_t end)
    : ranks_(ranks),
      ranks_in_row_((ranks + kMostRows - 1) / kMostRows),
      begin_(begin),
      width_(std::max<int64_t>((end - begin + kBins - 1) / kBins, 1)),
      rows_(static_cast<size_t>((ranks + ranks_in_row_ - 1) / ranks_in_row_)) {}

void Overview::add(int rank, const Strip& strip) {
  const int row = rank / ranks_in_row_;
  const auto [first, last] = ranks_of(row);
  const double whole = static_cast<double>(width_) * (last - first + 1);
  const std::lock_guard lock(mutex_);
  for (size_t activity = 0; activity < kActivities; ++activity) {
    for (int bin = 0; bin < kBins; ++bin) rows_[row][activity][bin] += strip.ns()[activity][bin] / whole;
  }
}

}  // namespace mpitune
