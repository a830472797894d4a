// How long each trial of a search may take, and when the search must end. Slow is not hung, so the limits follow what
// the trials have shown.
#pragma once

#include "common/fields.h"
#include "tuner/model/candidate.h"

namespace mpitune {

struct TrialLimits {
  double init = 0;
  double step = 0;
  MPITUNE_FIELDS(init, step)
};

class Patience {
 public:
  // `timeout` is MPITUNE_TRIAL_TIMEOUT.
  explicit Patience(double timeout) : timeout_(timeout), step_(timeout) {}

  void note(const Trial& trial, const TrialLimits& limits);
  // A step has ended only on a second look.
  void allow_slow_steps() { step_ = 2 * timeout_; }

  [[nodiscard]] TrialLimits brief() const { return {timeout_, step_}; }
  [[nodiscard]] TrialLimits usual() const;
  // For what is not given up lightly: the job as configured, and RDMA.
  [[nodiscard]] TrialLimits full() const;
  [[nodiscard]] TrialLimits second_look() const { return {full().init, 2 * timeout_}; }

  // Whether another trial's init has taken so long that a hang within `limits` shows nothing.
  [[nodiscard]] bool was_too_short(const TrialLimits& limits) const { return 2 * longest_init_ > limits.init; }
  [[nodiscard]] bool init_is_slow() const;
  // For a job that has a way to run. `reserved` trials are still to come.
  [[nodiscard]] bool may_improve(int reserved = 0) const;
  // For one that has none.
  [[nodiscard]] bool may_search(int reserved = 0) const;

 private:
  [[nodiscard]] double time_left() const;

  double timeout_;
  double step_;
  double longest_init_ = 0;  // of those that ended by themselves
  bool has_waited_fully_ = false;
  double spent_ = 0;
  int trials_ = 0;
};

}  // namespace mpitune
