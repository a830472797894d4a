// Sums the running totals of a rank's lanes into its note.
#pragma once

#include "tracing/journal/notes.h"
#include "tracing/journal/tick_scale.h"

namespace mpitune {

// Fills in `totals`, `sites` and `sizes`. A call that has not returned counts until `last_seen`.
void sum_calls(RankNote& note, const std::vector<const Lane*>& lanes, const std::vector<FunctionInfo>& functions,
               const TickScale& scale);
std::vector<PeerTotal> sum_traffic(const std::vector<const Lane*>& lanes);

}  // namespace mpitune
