// What synchronising collective calls show about the hosts' clocks.
#pragma once

#include "tracing/analysis/clocks.h"
#include "tracing/analysis/survey.h"

namespace mpitune {

// Tells the estimator that no member left a meeting before its first member came, and the reverse.
void compare_meetings(std::vector<Survey>& surveys, const CommunicatorTable& communicators, ClockEstimator& estimator);

}  // namespace mpitune
