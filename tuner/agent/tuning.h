// The rank's side of the tuning.
#pragma once

#include <functional>

#include "common/span.h"
#include "tuner/agent/assignment.h"
#include "tuner/policy/verdict.h"

namespace mpitune {

// Every rank calls this after a full roll call, and all get the same verdict. If the tuning fails, the verdict
// changes nothing and says why.
Verdict agree_on_verdict(Board& board, const Assignment& assignment, const std::function<void(const Span&)>& on_span);

// The time after which even a working tuner has given up.
double tuning_limit(const Settings& settings, int ranks);

}  // namespace mpitune
