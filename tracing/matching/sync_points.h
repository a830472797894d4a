// Bounds the hosts' clock offsets by sync points: collective calls that no member can leave before all have entered.
#pragma once

#include "tracing/matching/clocks.h"
#include "tracing/matching/scan.h"

namespace mpitune {

// Tells the estimator that no member left before the lowest rank entered, and the reverse. It uses a bounded sample.
void compare_sync_points(std::vector<RankScan>& scans, const CommunicatorTable& communicators,
                         ClockEstimator& estimator);

}  // namespace mpitune
