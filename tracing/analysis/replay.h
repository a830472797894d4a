// Plays all ranks' logs together, each as far as it can go before it needs a message that has not been sent yet. So it
// holds only the messages that are under way.
#pragma once

#include "tracing/analysis/clocks.h"
#include "tracing/analysis/survey.h"

namespace mpitune {

// Matches messages in the order in which they were posted, and drops each receive that has no send or one of another
// length. Returns how many sends are left with no receive. With an estimator, it plays only those between hosts, and
// tells it their times. Without one, it gives each receive the earliest time that its send allows.
uint64_t replay_messages(std::vector<Survey>& surveys, const std::vector<HostClock>& clocks, ClockEstimator* estimator);

}  // namespace mpitune
