#include "tuner/observe/yield_policy.h"

#include <algorithm>

namespace mpitune {

void YieldPolicy::enter_call() {
  is_polling_ = false;
  idle_rounds_ = 0;
}

void YieldPolicy::enter_poll(uint64_t now) {
  if (!is_polling_ || now - last_seen_ > kLongestGap) {
    waiting_since_ = now;
    idle_rounds_ = 0;
  }
  is_polling_ = true;
  last_seen_ = now;
}

bool YieldPolicy::poll_should_yield(uint64_t now) {
  last_seen_ = now;
  // One poll may take long by itself, as when the thread loses its core inside it.
  return ++idle_rounds_ >= kIdleRoundsOfAWait && now - waiting_since_ >= kShortestWait && now >= resume_at_;
}

// Work too brief to measure looks like waiting. So a thread that has lost the core for long keeps it for as long in
// turn, unless a poll finds something: at worst it gets the share that it would have without yielding.
void YieldPolicy::poll_has_yielded(uint64_t now) {
  constexpr uint64_t kLongestTurn = 100'000'000;  // the job may have been suspended
  const uint64_t away = now - last_seen_;
  if (away > kLongYield) resume_at_ = now + std::min(away, kLongestTurn);
  last_seen_ = waiting_since_ = now;
}

}  // namespace mpitune
