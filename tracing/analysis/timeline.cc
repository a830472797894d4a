#include "tracing/analysis/timeline.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace mpitune {
namespace {

using report::Activity;

// Waits and tests count as point-to-point, since most requests are messages.
Activity activity_of(Role role) {
  if (role == Role::kPointToPoint || role == Role::kCompletion) return Activity::kPointToPoint;
  return is_collective(role) ? Activity::kCollective : Activity::kOtherMpi;
}

}  // namespace

class TimelineBuilder::RankBins final : public events::RankReader {
 public:
  RankBins(TimelineBuilder& timeline, const events::RankInfo& rank)
      : timeline_(timeline), rank_(rank), lost_since_(rank.threads) {}

  void leave(events::At at, const events::Call& call) override {
    if (call.depth == 0) add(activity_of(call.function->info->role), call.entered, at.time);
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
    timeline_.add(rank_.rank, ns_);
  }

 private:
  void add_loss(std::optional<events::Time>& since, events::Time until) {
    if (since) add(Activity::kUnknown, *since, until);
    since.reset();
  }

  // Stretches come in the order of their ends. Where threads overlap, the time counts once.
  void add(Activity activity, events::Time from, events::Time to) {
    const events::Time width = timeline_.width_;
    from = std::max(from - timeline_.begin_, covered_until_);
    to = std::min(to - timeline_.begin_, width * kBins);
    for (; from < to; covered_until_ = from) {
      while ((bin_ + 1) * width <= from) ++bin_;
      const events::Time end = std::min(to, (bin_ + 1) * width);
      ns_[static_cast<size_t>(activity)][bin_] += static_cast<double>(end - from);
      from = end;
    }
  }

  TimelineBuilder& timeline_;
  events::RankInfo rank_;
  std::vector<std::optional<events::Time>> lost_since_;  // by thread
  events::Time init_began_ = 0;
  events::Time covered_until_ = 0;
  int bin_ = 0;
  Bins ns_{};
};

TimelineBuilder::TimelineBuilder(const events::Stream& stream)
    : ranks_(stream.job().size),
      ranks_in_row_((ranks_ + kMostRows - 1) / kMostRows),
      begin_(stream.begin()),
      width_(std::max<events::Time>((stream.end() - begin_ + kBins - 1) / kBins, 1)),
      rows_(static_cast<size_t>((ranks_ + ranks_in_row_ - 1) / ranks_in_row_)) {}

std::unique_ptr<events::RankReader> TimelineBuilder::open_rank(const events::RankInfo& rank) {
  return std::make_unique<RankBins>(*this, rank);
}

std::pair<int, int> TimelineBuilder::ranks_of(int row) const {
  return {row * ranks_in_row_, std::min((row + 1) * ranks_in_row_, ranks_) - 1};
}

void TimelineBuilder::add(int rank, const Bins& ns) {
  const int row = rank / ranks_in_row_;
  const auto [first, last] = ranks_of(row);
  const double whole = static_cast<double>(width_) * (last - first + 1);
  const std::lock_guard lock(mutex_);
  for (size_t activity = 0; activity < report::kActivities; ++activity) {
    for (int bin = 0; bin < kBins; ++bin) rows_[row][activity][bin] += ns[activity][bin] / whole;
  }
}

report::Timeline TimelineBuilder::result() const {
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
