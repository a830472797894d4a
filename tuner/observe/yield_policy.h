// When a thread that shares its core gives it up. A yield costs a whole time slice if the other rank computes, so only
// a thread that waits may yield. Times are in nanoseconds.
#pragma once

#include <cstdint>

namespace mpitune {

class YieldPolicy {
 public:
  // Polls that are further apart have work between them.
  static constexpr uint64_t kLongestGap = 1'000;
  // A loop over a few requests is over sooner.
  static constexpr uint64_t kShortestWait = 20'000;
  // Calls such as MPI_Isend drive the MPI's progress once or twice without waiting.
  static constexpr unsigned kIdleRoundsOfAWait = 8;
  // A rank that waits too hands the core back sooner.
  static constexpr uint64_t kLongYield = 200'000;

  void enter_call();
  void enter_poll(uint64_t now);
  // The last poll found something, so the thread has had reason to wait.
  void poll_succeeded() { resume_at_ = 0; }

  // For a round of the MPI's progress engine that found nothing to do. Only polls need the time.
  [[nodiscard]] bool is_polling() const { return is_polling_; }
  bool call_should_yield() { return ++idle_rounds_ >= kIdleRoundsOfAWait; }
  bool poll_should_yield(uint64_t now);
  // After poll_should_yield has said so.
  void poll_has_yielded(uint64_t now);

 private:
  bool is_polling_ = false;
  uint64_t idle_rounds_ = 0;
  uint64_t last_seen_ = 0;
  uint64_t waiting_since_ = 0;
  uint64_t resume_at_ = 0;  // no poll yields before then
};

}  // namespace mpitune
