// What blocks of ranks spent their time on, in equal bins. Its size does not grow with the number of ranks or the
// length of the run.
#pragma once

#include <mutex>

#include "tracing/journal/record.h"
#include "tracing/report/report.h"

namespace mpitune {

class TimelineGrid {
 public:
  static constexpr int kBins = 200;
  using Bins = std::array<std::array<double, kBins>, report::kActivities>;  // one rank's nanoseconds

  TimelineGrid(int ranks, int64_t ns);

  // Adds `share` of the stretch between two times, which count from the start. What lies outside is dropped.
  void spread(Bins& bins, report::Activity activity, int64_t from, int64_t to, double share = 1) const;
  // Any thread may call it.
  void add(int rank, const Bins& ns);
  [[nodiscard]] report::Timeline result() const;

 private:
  static constexpr int kMostRows = 64;

  // The first and the last.
  [[nodiscard]] std::pair<int, int> ranks_of(int row) const;

  int ranks_;
  int ranks_in_row_;
  int64_t width_;  // of a bin
  std::mutex mutex_;
  std::vector<Bins> rows_;  // shares of a bin
};

constexpr report::Activity activity_of(CallGroup group) {
  using enum report::Activity;
  return std::array{kPointToPoint, kCollective, kOtherMpi}.at(static_cast<size_t>(group));
}

}  // namespace mpitune
