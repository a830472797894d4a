#include "tracing/matching/clocks.h"

#include <cmath>
#include <limits>
#include <queue>

namespace mpitune {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr double kInitsEndWithin = 0.25e9;
constexpr double kCloseBounds = 1e6;
constexpr double kFastestDrift = 5e-3;
constexpr size_t kLinksWanted = 16;  // for each host; all pairs would take too much memory

using Delays = ClockEstimator::Delays;

// What may be added to the far host's clock, so that no delay in either direction is negative.
struct OffsetBounds {
  double lowest = -kUnbounded;
  double highest = kUnbounded;

  OffsetBounds(const Delays& out, const Delays& back, double drift) {
    for (const auto& [time, ns] : out) lowest = std::max(lowest, -ns.value_or(kUnbounded) - drift * time);
    for (const auto& [time, ns] : back) highest = std::min(highest, ns.value_or(kUnbounded) - drift * time);
  }
  [[nodiscard]] double width() const { return highest - lowest; }
  [[nodiscard]] bool allow(double offset) const { return offset >= lowest && offset <= highest; }
};

// Drift shows only where messages went both ways at several times.
bool can_show_drift(const Delays& out, const Delays& back) {
  const auto extent = [](const Delays& delays) {
    std::pair<double, double> times = {kUnbounded, -kUnbounded};
    for (const auto& [time, ns] : delays) {
      if (ns) times = {std::min(times.first, time), std::max(times.second, time)};
    }
    return times;
  };
  return std::max(extent(out).first, extent(back).first) < std::min(extent(out).second, extent(back).second);
}

// The width is concave in the drift.
double drift_with_most_room(const Delays& out, const Delays& back) {
  double low = -kFastestDrift;
  double high = kFastestDrift;
  for (int step = 0; step < 60; ++step) {
    const double third = (high - low) / 3;
    const bool rises = OffsetBounds(out, back, low + third).width() < OffsetBounds(out, back, high - third).width();
    rises ? low += third : high -= third;
  }
  return (low + high) / 2;
}

int64_t limited_offset(double offset) {
  constexpr auto kLimit = static_cast<double>(HostClock::kLimit) / 2;
  return static_cast<int64_t>(std::clamp(offset, -kLimit, kLimit));
}

}  // namespace

ClockEstimator::ClockEstimator(std::vector<ClockFacts> hosts) : hosts_(std::move(hosts)), links_of_(hosts_.size()) {
  std::optional<int64_t> first_init_end;
  for (const auto& host : hosts_) {
    HostClock clock{host.wall_offset};
    if (host.init_end) {
      if (!first_init_end) first_init_end = clock.at(*host.init_end);
      if (std::abs(static_cast<double>(*first_init_end - clock.at(*host.init_end))) > kInitsEndWithin)
        clock.offset = *first_init_end - static_cast<int64_t>(*host.init_end);
    }
    guess_.push_back(clock);
    if (host.first_time > host.last_time) continue;
    begin_ = std::min(begin_, clock.at(host.first_time));
    end_ = std::max(end_, clock.at(host.last_time));
  }
}

void ClockEstimator::add_order(size_t earlier_host, uint64_t earlier, size_t later_host, uint64_t later) {
  if (earlier_host == later_host) return;
  const auto [low, high] = std::minmax(earlier_host, later_host);
  auto link = links_.find(low << 32U | high);
  if (link == links_.end()) {
    if (links_of_[low].size() >= kLinksWanted && links_of_[high].size() >= kLinksWanted) return;
    link = links_.emplace(low << 32U | high, Link{{low, high}}).first;
    links_of_[low].push_back(&link->second);
    links_of_[high].push_back(&link->second);
  }
  const int64_t sent = guess_[earlier_host].at(earlier);
  const auto ns = static_cast<double>(guess_[later_host].at(later) - sent);
  const auto time = static_cast<double>(sent - begin_);
  Delays& delays = link->second.from[earlier_host == low ? 0 : 1];
  const double share = std::clamp(time / static_cast<double>(end_ - begin_ + 1), 0.0, 0.999);
  Delay& shortest = delays[static_cast<size_t>(share * static_cast<double>(delays.size()))];
  if (ns < shortest.ns.value_or(kUnbounded)) shortest = {time, ns};
}

// The other host's clock against that of the link's host number `known`.
ClockEstimator::Correction ClockEstimator::fit(const Link& link, size_t known) const {
  const Delays& out = link.from[known];
  const Delays& back = link.from[1 - known];
  const size_t near = link.hosts[known];
  const size_t far = link.hosts[1 - known];
  const OffsetBounds bounds(out, back, 0);
  if (bounds.width() < 0 && can_show_drift(out, back)) {
    const double drift = drift_with_most_room(out, back);
    const OffsetBounds drifting(out, back, drift);
    return {(drifting.lowest + drifting.highest) / 2, drift};
  }
  const auto guessed = [this](size_t host) {
    return static_cast<double>(guess_[host].offset - hosts_[host].wall_offset);
  };
  const double by_wall = guessed(near) - guessed(far);
  if (bounds.width() < kCloseBounds) return {bounds.allow(by_wall) ? by_wall : (bounds.lowest + bounds.highest) / 2};
  if (bounds.allow(0)) return {};
  if (bounds.allow(by_wall)) return {by_wall};
  const auto& near_init = hosts_[near].init_end;
  const auto& far_init = hosts_[far].init_end;
  const int64_t by_init = near_init && far_init ? guess_[near].at(*near_init) - guess_[far].at(*far_init) : 0;
  return {std::clamp(static_cast<double>(by_init), bounds.lowest, bounds.highest)};
}

// Each host follows the neighbour with which it is most tightly bound.
std::vector<ClockEstimator::Correction> ClockEstimator::corrections() const {
  std::vector<Correction> found(hosts_.size());
  std::vector<bool> is_found(hosts_.size());
  using Step = std::tuple<double, size_t, size_t>;  // the width, a host that is done, and one of its links
  std::priority_queue<Step, std::vector<Step>, std::greater<>> steps;
  const auto settle = [&](size_t host, Correction correction) {
    found[host] = correction;
    is_found[host] = true;
    for (size_t number = 0; const Link* link : links_of_[host])
      steps.emplace(std::max(OffsetBounds(link->from[0], link->from[1], 0).width(), 0.0), host, number++);
  };
  for (size_t root = 0; root < hosts_.size(); ++root) {
    if (!is_found[root]) settle(root, {});
    while (!steps.empty()) {
      const auto [width, host, number] = steps.top();
      steps.pop();
      const Link& link = *links_of_[host][number];
      const size_t known = link.hosts[0] == host ? 0 : 1;
      if (is_found[link.hosts[1 - known]]) continue;
      const Correction step = fit(link, known);
      settle(link.hosts[1 - known], {found[host].offset + step.offset, found[host].drift + step.drift});
    }
  }
  return found;
}

std::vector<HostClock> ClockEstimator::estimate() const {
  std::vector<HostClock> clocks = guess_;
  for (size_t host = 0; const auto& [offset, drift] : corrections()) {
    HostClock& clock = clocks[host];
    const uint64_t origin = std::min(hosts_[host].first_time, hosts_[host].last_time);
    const double at_origin = offset + drift * static_cast<double>(clock.at(origin) - std::min(begin_, end_));
    clock = {std::clamp(clock.offset + limited_offset(at_origin), -static_cast<int64_t>(origin), HostClock::kLimit),
             std::clamp(drift, -2 * kFastestDrift, 2 * kFastestDrift), static_cast<int64_t>(origin)};
    ++host;
  }
  return clocks;
}

}  // namespace mpitune
