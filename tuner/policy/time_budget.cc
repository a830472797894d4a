#include "tuner/policy/time_budget.h"

#include <algorithm>

namespace mpitune {
namespace {

// Multiples of MPITUNE_TRIAL_TIMEOUT. If MPI_Init needs longer than kFullInit, the whole search costs less than four
// such inits.
constexpr double kFullInit = 4;
constexpr double kWholeSearch = 16;
constexpr double kLongestInit = 6;
constexpr double kImproving = 5;

constexpr double kSlowInitSeconds = 3;
// The most trials spent on speed where MPI_Init is slow. With the job's own init, that makes four.
constexpr int kSlowTrials = 3;

}  // namespace

void TimeBudget::record(const Trial& trial, const TrialLimits& limits) {
  spent_ += trial.seconds;
  ++trials_;
  has_waited_fully_ |= limits.init >= kFullInit * timeout_;
  if (trial.step > Step::kInit) longest_init_ = std::max(longest_init_, trial.init_ms * 1e-3);
  if (trial.step == Step::kInit && trial.outcome == Outcome::kFailed)
    longest_init_ = std::max(longest_init_, trial.seconds);
}

TrialLimits TimeBudget::usual() const {
  if (longest_init_ == 0 && !has_waited_fully_) return {kFullInit * timeout_, step_};
  return {std::clamp(2 * longest_init_, timeout_, kLongestInit * timeout_), step_};
}

TrialLimits TimeBudget::full() const {
  // Hanging RDMA candidates must leave time for those that come after them.
  const double affordable = std::min(kFullInit * timeout_, time_left() - kFullInit * timeout_);
  return {std::max(usual().init, affordable), step_};
}

bool TimeBudget::init_is_slow() const { return longest_init_ > kSlowInitSeconds; }

bool TimeBudget::may_improve(int reserved) const {
  return init_is_slow() ? trials_ + reserved < kSlowTrials : spent_ <= kImproving * timeout_;
}

bool TimeBudget::may_search(int reserved) const { return time_left() >= (1 + reserved) * timeout_; }

double TimeBudget::time_left() const {
  return kWholeSearch * std::clamp(longest_init_, timeout_, 2 * timeout_) - spent_;
}

}  // namespace mpitune
