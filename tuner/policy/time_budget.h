// How long each trial of a search may take, and when the search must end. Slow is not hung, so the limits follow what
// the trials have shown.
#pragma once

#include "common/fields.h"
#include "tuner/model/candidate.h"

namespace mpitune {

// In seconds without progress: for MPI_Init, and for each later step.
struct TrialLimits {
  double init = 0;
  double step = 0;
  MPITUNE_FIELDS(init, step)
};

class TimeBudget {
 public:
  // `timeout` is MPITUNE_TRIAL_TIMEOUT.
  explicit TimeBudget(double timeout) : timeout_(timeout), step_(timeout) {}

  void record(const Trial& trial, const TrialLimits& limits);
  // To be called when a step has finished only in a repeated trial with longer limits.
  void allow_slow_steps() { step_ = 2 * timeout_; }

  // For a trial that is expected to hang.
  [[nodiscard]] TrialLimits brief() const { return {timeout_, step_}; }
  [[nodiscard]] TrialLimits usual() const;
  // For what is not given up lightly: the job as configured, and RDMA.
  [[nodiscard]] TrialLimits full() const;
  [[nodiscard]] TrialLimits for_repeat() const { return {full().init, 2 * timeout_}; }

  // Whether another trial's init has taken so long that a hang within `limits` shows nothing.
  [[nodiscard]] bool was_too_short(const TrialLimits& limits) const { return 2 * longest_init_ > limits.init; }
  [[nodiscard]] bool init_is_slow() const;
  // Whether there is time for another trial, once some candidate works. `reserved` trials are still to come.
  [[nodiscard]] bool may_improve(int reserved = 0) const;
  // The same, while none works.
  [[nodiscard]] bool may_search(int reserved = 0) const;

 private:
  [[nodiscard]] double time_left() const;

  double timeout_;
  double step_;
  double longest_init_ = 0;  // of the trials that did not time out
  bool has_waited_fully_ = false;
  double spent_ = 0;
  int trials_ = 0;
};

}  // namespace mpitune
