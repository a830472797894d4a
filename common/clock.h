#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>

namespace mpitune {

inline uint64_t clock_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

inline double now_seconds() { return static_cast<double>(clock_ns()) * 1e-9; }
inline int64_t epoch_seconds() { return std::time(nullptr); }
// From this host's clock_ns to the time since 1970.
inline int64_t wall_offset_ns() { return static_cast<int64_t>(clock_ns(CLOCK_REALTIME) - clock_ns()); }

inline void sleep_seconds(double seconds) {
  const auto whole = static_cast<time_t>(seconds);
  const timespec time{whole, static_cast<long>((seconds - static_cast<double>(whole)) * 1e9)};
  nanosleep(&time, nullptr);
}

// Counts the time that its owner was awake to see, and so must be read several times a second. A long gap between
// two readings means that the job was suspended or held by a debugger, and must not use up a time limit.
class Stopwatch {
 public:
  double seconds() {
    const double now = now_seconds();
    counted_ += std::min(now - last_, kLongestGap);
    last_ = now;
    return counted_;
  }
  void restart() { *this = Stopwatch(); }

 private:
  static constexpr double kLongestGap = 0.5;
  double last_ = now_seconds();
  double counted_ = 0;
};

// Sleeps between polls, for a growing share of the time already waited.
class Backoff {
 public:
  explicit Backoff(double longest = 0.05) : longest_(longest) {}
  void pause() {
    sleep_seconds(next_);
    next_ = std::min(next_ * 1.4, longest_);
  }

 private:
  double longest_;
  double next_ = 100e-6;
};

}  // namespace mpitune
