#include "tracing/journal/tick_scale.h"

#include "tracing/journal/ticks.h"

namespace mpitune {
namespace {

double pace_between(TickScale::Point from, TickScale::Point to) {
  return static_cast<double>(to.ns - from.ns) / static_cast<double>(to.ticks - from.ticks);
}

}  // namespace

// The quickest of a few readings is the one that nothing interrupted.
TickScale::Point TickScale::read_both() {
  Point best{};
  uint64_t shortest = UINT64_MAX;
  for (int tries = 0; tries < 3; ++tries) {
    const uint64_t before = read_ticks(true);
    const uint64_t ns = clock_ns();
    const uint64_t taken = read_ticks(true) - before;
    if (taken < shortest) best = {before + taken / 2, ns};
    shortest = std::min(shortest, taken);
  }
  return best;
}

void TickScale::add(Point point) {
  // The counter may start again after the host has slept.
  if (!points_.empty() && point.ticks < points_.back().ticks && point.ns > points_.back().ns + 1'000'000'000)
    points_.clear();
  if (!points_.empty() && (point.ticks <= points_.back().ticks || point.ns < points_.back().ns)) return;
  if (points_.size() == kMostPoints) {
    size_t kept = 0;
    for (size_t i = 0; i < kMostPoints; i += i < kMostPoints / 2 ? 2 : 1) points_[kept++] = points_[i];
    points_.resize(kept);
  }
  points_.push_back(point);
}

double TickScale::average_pace() const {
  return points_.size() < 2 ? 1 : pace_between(points_.front(), points_.back());
}

TickScale::Stretch TickScale::stretch_at(uint64_t ticks) const {
  if (points_.empty()) return {{}, 0, 1};
  const auto after = std::upper_bound(points_.begin(), points_.end(), ticks,
                                      [](uint64_t time, const Point& point) { return time < point.ticks; });
  if (after == points_.begin()) return {points_.front(), 0, average_pace()};
  if (after == points_.end()) return {points_.back(), 0, average_pace()};
  return {after[-1], after->ticks - after[-1].ticks, pace_between(after[-1], *after)};
}

}  // namespace mpitune
