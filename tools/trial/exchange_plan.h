// The sizes of a trial's large messages. On a slow link they shrink, so that each round ends well within the time
// limit.
#pragma once

#include <algorithm>

namespace mpitune {

// Each sender has its own. All make the same number of rounds.
class ExchangePlan {
 public:
  static constexpr int kLargest = 4 << 20;
  // Above every eager limit, so it is already spread over all interfaces.
  static constexpr int kSmallest = 256 << 10;

  static ExchangePlan within_host() { return {3, kLargest}; }
  static ExchangePlan between_hosts() { return {4, kSmallest}; }

  [[nodiscard]] int rounds() const { return rounds_; }

  // 0 once two rounds have shown that the link is slow.
  [[nodiscard]] int next_bytes() const {
    constexpr double kRoundSeconds = 0.5;
    const double fitting = std::min<double>(best_ * kRoundSeconds, kLargest);
    if (done_ >= 2 && least_ < kLargest && fitting < 2 * kSmallest) return 0;
    return std::max(static_cast<int>(fitting) / 4096 * 4096, least_);
  }

  void record(double seconds) {
    best_ = std::max(best_, next_bytes() / seconds);
    ++done_;
  }

  [[nodiscard]] double bytes_per_second() const { return best_; }

 private:
  ExchangePlan(int rounds, int least) : rounds_(rounds), least_(least) {}

  int rounds_;
  int least_;
  int done_ = 0;
  double best_ = 0;
};

}  // namespace mpitune
