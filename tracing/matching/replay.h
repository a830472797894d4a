// Matches messages by replaying all ranks' logs together. Each rank runs until it needs a message that has not been
// sent yet, so memory holds only the messages in flight.
#pragma once

#include "tracing/matching/clocks.h"
#include "tracing/matching/scan.h"

namespace mpitune {

// Matches messages in the order in which they were posted, and drops each receive that has no send or one of another
// length. Returns how many sends are left with no receive. With an estimator, it plays only those between hosts, and
// tells it their times. Without one, it stores in each receive the index and the corrected time of its send.
uint64_t replay_messages(std::vector<RankScan>& scans, const std::vector<HostClock>& clocks, ClockEstimator* estimator);

}  // namespace mpitune
