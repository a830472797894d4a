// Sums the running totals of a rank's lanes into its note.
#pragma once

#include "tracing/journal/notes.h"
#include "tracing/journal/tick_scale.h"

namespace mpitune {

// Fills in `totals`, `sites` and `sizes`. A call that has not returned counts until `last_seen`.
void sum_calls(RankNote& note, const std::vector<const Lane*>& lanes, const std::vector<FunctionInfo>& functions,
               const TickScale& scale);
std::vector<PeerTotal> sum_traffic(const std::vector<const Lane*>& lanes);
// Whether its thread has stopped just after a message's record, and so perhaps before it counted that message.
bool may_lack_a_count(const Lane* lane);

}  // namespace mpitune
