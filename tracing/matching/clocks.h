// Maps the hosts' clocks to one time for the whole trace. The offsets are inferred from the program's own messages and
// collectives, since mpitune sends none for this. Every mapping here keeps the order of one clock's times.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

namespace mpitune {

// From a host's clock_ns to the trace's time.
struct HostClock {
  static constexpr int64_t kLimit = int64_t{1} << 62U;

  int64_t offset = 0;
  double drift = 0;
  int64_t origin = 0;  // the clock_ns at which the drift has added nothing

  [[nodiscard]] int64_t at(uint64_t time) const {
    const auto own = static_cast<int64_t>(time);
    return std::clamp<int64_t>(own + offset + static_cast<int64_t>(static_cast<double>(own - origin) * drift), 0,
                               kLimit);
  }
};

// A rank's time. It jumps ahead of its host's wherever a message would otherwise arrive before it was sent, and then
// slowly returns to it.
class RankClock {
 public:
  explicit RankClock(HostClock host) : host_(host) {}

  [[nodiscard]] int64_t at(uint64_t time) const {
    const int64_t plain = host_.at(time);
    return plain + std::max<int64_t>(lead_ - std::max<int64_t>(plain - since_, 0) / kSlowness, 0);
  }
  void advance_to(uint64_t time, int64_t earliest) {
    if (at(time) >= earliest) return;
    since_ = host_.at(time);
    lead_ = earliest - since_;
  }

 private:
  static constexpr int64_t kSlowness = 64;

  HostClock host_;
  int64_t lead_ = 0;
  int64_t since_ = 0;
};

// What is known of a host's clock before any message is looked at.
struct ClockFacts {
  int64_t wall_offset = 0;
  uint64_t first_time = UINT64_MAX;
  uint64_t last_time = 0;
  std::optional<uint64_t> init_end;
};

class ClockEstimator {
 public:
  explicit ClockEstimator(std::vector<ClockFacts> hosts);

  // The wall clocks, unless the ends of MPI_Init show them to be far apart.
  [[nodiscard]] const std::vector<HostClock>& first_guess() const { return guess_; }
  // Records that an event on one host happened before an event on another. Times are each host's clock_ns.
  void add_order(size_t earlier_host, uint64_t earlier, size_t later_host, uint64_t later);
  [[nodiscard]] std::vector<HostClock> estimate() const;

  // The shortest delay in a stretch of the job, by the first guess.
  struct Delay {
    double time = 0;  // since the job began
    std::optional<double> ns;
  };
  using Delays = std::array<Delay, 32>;

 private:
  struct Link {
    std::array<size_t, 2> hosts;
    std::array<Delays, 2> from;
  };
  struct Correction {
    double offset = 0;
    double drift = 0;
  };

  [[nodiscard]] Correction fit(const Link& link, size_t known) const;
  [[nodiscard]] std::vector<Correction> corrections() const;

  std::vector<ClockFacts> hosts_;
  std::vector<HostClock> guess_;
  int64_t begin_ = INT64_MAX;
  int64_t end_ = 0;
  std::unordered_map<uint64_t, Link> links_;
  std::vector<std::vector<const Link*>> links_of_;
};

}  // namespace mpitune
