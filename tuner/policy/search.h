// Decides which candidates to try, in which order, and which one wins. All I/O is behind TrialRunner.
#pragma once

#include "tuner/model/situation.h"
#include "tuner/model/verdict.h"
#include "tuner/policy/time_budget.h"

namespace mpitune {

// Runs things on the hosts of the job. Both calls block, and return within their time limits.
class TrialRunner {
 public:
  TrialRunner() = default;
  TrialRunner(const TrialRunner&) = delete;
  TrialRunner& operator=(const TrialRunner&) = delete;
  virtual ~TrialRunner() = default;

  virtual Trial run_trial(const Candidate& candidate, const TrialLimits& limits) = 0;
  virtual Discovery discover() = 0;
};

// Tries the job as configured, then faster candidates if that works, or fallbacks if it does not.
// With `sweep`, it goes on to try every candidate, for `mpitune tune`. The decision is the same.
Decision search(TrialRunner& runner, Situation situation, bool sweep = false);

// Whether a cached decision still stands, as far as that shows without a probe or a trial. `marks` is their signature.
bool fits(const Decision& cached, const Situation& situation, const std::string& marks);
// Whether the fault that a cached decision works round has gone, by a trial as configured.
bool fault_has_gone(TrialRunner& runner, const Situation& situation, const Decision& cached);

}  // namespace mpitune
