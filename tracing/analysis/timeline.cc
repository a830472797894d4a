#include "tracing/analysis/timeline.h"

#include <algorithm>
#include <limits>
#include <optional>

namespace mpitune {

using report::Activity;

class TimelineBuilder::RankBins final : public events::RankReader {
 public:
  RankBins(TimelineBuilder& timeline, const events::RankInfo& rank)
      : timeline_(timeline), rank_(rank), lost_since_(rank.threads) {}

  void leave(events::At at, const events::Call& call) override {
    if (call.depth == 0) add(activity_of(group_of(call.function->info->role)), call.entered, at.time);
  }
  void begin_start_up(events::At at, const events::StartUpStep& step) override {
    if (step.is_init) init_began_ = at.time;
  }
  void end_start_up(events::At at, const events::StartUpStep& step) override {
    if (step.is_init) add(Activity::kStartUp, init_began_, at.time);
  }
  void begin_loss(events::At at, events::Loss /*loss*/) override {
    if (!lost_since_[at.thread]) lost_since_[at.thread] = at.time;
  }
  void end_loss(events::At at, events::Loss /*loss*/) override { add_loss(lost_since_[at.thread], at.time); }

  void finish(events::Time end) override {
    for (auto& since : lost_since_) add_loss(since, end);
    if (rank_.is_cut_short) add(Activity::kUnknown, end, std::numeric_limits<events::Time>::max());
    timeline_.grid_.add(rank_.rank, ns_);
  }

 private:
  void add_loss(std::optional<events::Time>& since, events::Time until) {
    if (since) add(Activity::kUnknown, *since, until);
    since.reset();
  }

  // Stretches come in the order of their ends. Where threads overlap, the time counts once.
  void add(Activity activity, events::Time from, events::Time to) {
    timeline_.grid_.spread(ns_, activity, std::max(from - timeline_.begin_, covered_until_), to - timeline_.begin_);
    covered_until_ = std::max(covered_until_, to - timeline_.begin_);
  }

  TimelineBuilder& timeline_;
  events::RankInfo rank_;
  std::vector<std::optional<events::Time>> lost_since_;  // by thread
  events::Time init_began_ = 0;
  events::Time covered_until_ = 0;
  TimelineGrid::Bins ns_{};
};

TimelineBuilder::TimelineBuilder(const events::Stream& stream)
    : begin_(stream.begin()), grid_(stream.job().size, stream.end() - begin_) {}

std::unique_ptr<events::RankReader> TimelineBuilder::open_rank(const events::RankInfo& rank) {
  return std::make_unique<RankBins>(*this, rank);
}

}  // namespace mpitune
