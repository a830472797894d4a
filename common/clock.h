#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <utility>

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

// Marks a wait that this thread has asked for, so that its Stopwatches count it however long it is.
class PlannedWait {
 public:
  explicit PlannedWait(double seconds) : seconds_(seconds) {}
  PlannedWait(const PlannedWait&) = delete;
  PlannedWait& operator=(const PlannedWait&) = delete;
  ~PlannedWait() { total_ += std::min(now_seconds() - began_, seconds_); }

  static double total_of_this_thread() { return total_; }

 private:
  static inline thread_local double total_ = 0;
  double seconds_;
  double began_ = now_seconds();
};

inline void sleep_seconds(double seconds) {
  const PlannedWait planned(seconds);
  const auto whole = static_cast<time_t>(seconds);
  const timespec time{whole, static_cast<long>((seconds - static_cast<double>(whole)) * 1e9)};
  nanosleep(&time, nullptr);
}

// Counts the time that its owner was awake to see: a job that is suspended or held by a debugger must not use up a time
// limit. A gap between two readings counts as far as the thread had planned to wait, plus half a second. It counts in
// full if the gap before it was nearly as long, as when each poll of a slow launcher takes seconds.
class Stopwatch {
 public:
  double seconds() { return seconds_at(now_seconds(), PlannedWait::total_of_this_thread()); }
  double seconds_at(double now, double planned) {
    constexpr double kLeeway = 0.5;
    const double gap = now - std::exchange(last_, now);
    const double expected = std::max(planned - std::exchange(planned_, planned), 0.0) + kLeeway;
    counted_ += std::min(gap, std::max(expected, 2 * last_gap_));
    if (gap > kSameLook) last_gap_ = gap;
    return counted_;
  }
  void restart() { *this = Stopwatch(); }

 private:
  static constexpr double kSameLook = 1e-3;  // readings that are closer belong to one poll

  double last_ = now_seconds();
  double planned_ = PlannedWait::total_of_this_thread();
  double last_gap_ = 0;
  double counted_ = 0;
};

// Says when to poll next, without sleeping: after half of the time that has been waited already.
class PollSchedule {
 public:
  PollSchedule(double shortest, double longest) : shortest_(shortest), longest_(longest) {}

  // True at the first call. A true answer counts as a poll.
  bool is_due() {
    const double now = now_seconds();
    if (now < next_) return false;
    if (next_ == 0) began_ = now;
    next_ = now + std::clamp((now - began_) / 2, shortest_, longest_);
    return true;
  }
  [[nodiscard]] double pause() const { return std::max(next_ - now_seconds(), 0.0); }
  void restart() { next_ = 0; }

 private:
  double shortest_;
  double longest_;
  double began_ = 0;
  double next_ = 0;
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
