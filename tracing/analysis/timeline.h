// The reader of the event stream that makes the report's timeline: what blocks of ranks spent their time on, in equal
// bins. Its size does not grow with the number of ranks or the length of the run.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "tracing/events/stream.h"
#include "tracing/report/report.h"

namespace mpitune {

class TimelineBuilder final : public events::Reader {
 public:
  explicit TimelineBuilder(const events::Stream& stream);

  std::unique_ptr<events::RankReader> open_rank(const events::RankInfo& rank) override;
  // Valid once the stream has been read.
  [[nodiscard]] report::Timeline result() const;

 private:
  static constexpr int kBins = 200;
  static constexpr int kMostRows = 64;
  using Bins = std::array<std::array<double, kBins>, report::kActivities>;
  class RankBins;

  void add(int rank, const Bins& ns);
  // The first and the last.
  [[nodiscard]] std::pair<int, int> ranks_of(int row) const;

  int ranks_;
  int ranks_in_row_;
  events::Time begin_;
  events::Time width_;  // of a bin
  std::mutex mutex_;
  std::vector<Bins> rows_;  // shares of a bin
};

}  // namespace mpitune
