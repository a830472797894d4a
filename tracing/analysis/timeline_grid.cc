#include "tracing/analysis/timeline_grid.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace mpitune {

TimelineGrid::TimelineGrid(int ranks, int64_t ns)
    : ranks_(ranks),
      ranks_in_row_((ranks_ + kMostRows - 1) / kMostRows),
      width_(std::max<int64_t>((ns + kBins - 1) / kBins, 1)),
      rows_(static_cast<size_t>((ranks_ + ranks_in_row_ - 1) / ranks_in_row_)) {}

void TimelineGrid::spread(Bins& bins, report::Activity activity, int64_t from, int64_t to, double share) const {
  from = std::max<int64_t>(from, 0);
  to = std::min(to, width_ * kBins);
  for (int64_t bin = from / width_; from < to; ++bin) {
    const int64_t end = std::min(to, (bin + 1) * width_);
    bins[static_cast<size_t>(activity)][bin] += share * static_cast<double>(end - std::exchange(from, end));
  }
}

std::pair<int, int> TimelineGrid::ranks_of(int row) const {
  return {row * ranks_in_row_, std::min((row + 1) * ranks_in_row_, ranks_) - 1};
}

void TimelineGrid::add(int rank, const Bins& ns) {
  const int row = rank / ranks_in_row_;
  const auto [first, last] = ranks_of(row);
  const double whole = static_cast<double>(width_) * (last - first + 1);
  const std::lock_guard lock(mutex_);
  for (size_t activity = 0; activity < report::kActivities; ++activity) {
    for (int bin = 0; bin < kBins; ++bin) rows_[row][activity][bin] += ns[activity][bin] / whole;
  }
}

report::Timeline TimelineGrid::result() const {
  report::Timeline timeline{.seconds = static_cast<double>(width_) * kBins / 1e9, .bins = kBins};
  for (int number = 0; number < std::ssize(rows_); ++number) {
    const auto [first, last] = ranks_of(number);
    report::TimelineRow& row = timeline.rows.emplace_back();
    row.ranks = first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
    for (size_t activity = 0; activity < report::kActivities; ++activity) {
      for (const double share : rows_[number][activity])
        row.shares().at(activity)->push_back(std::round(share * 1000) / 1000);
    }
  }
  return timeline;
}

}  // namespace mpitune
