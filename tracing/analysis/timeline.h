// The reader of the event stream that makes the report's timeline.
#pragma once

#include "tracing/analysis/timeline_grid.h"
#include "tracing/events/stream.h"

namespace mpitune {

class TimelineBuilder final : public events::Reader {
 public:
  explicit TimelineBuilder(const events::Stream& stream);
  std::unique_ptr<events::RankReader> open_rank(const events::RankInfo& rank) override;

  // Valid once the stream has been read.
  [[nodiscard]] report::Timeline result() const { return grid_.result(); }

 private:
  class RankBins;

  events::Time begin_;
  TimelineGrid grid_;
};

}  // namespace mpitune
