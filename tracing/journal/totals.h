// Sums the running totals of a rank's event buffers into its metadata.
#pragma once

#include "tracing/journal/metadata.h"
#include "tracing/journal/tick_scale.h"

namespace mpitune {

// Fills in `totals`, `sites`, `sizes` and the tallied parts of `profile`. A call that has not returned counts until
// `last_seen`.
void sum_calls(RankMetadata& metadata, const std::vector<const EventBuffer*>& event_buffers,
               const std::vector<FunctionInfo>& functions, const TickScale& scale);
// Of the rank's first thread, up to `now`, with the call that is under way. The rank must have left MPI_Init.
ActivitySample sample_activity(const RankMetadata& metadata, const EventBuffer& first,
                               const std::vector<FunctionInfo>& functions, const TickScale& scale, uint64_t now);

std::vector<PeerTotal> sum_traffic(const std::vector<const EventBuffer*>& event_buffers);
// Whether its thread has stopped just after a message's record, and so perhaps before it counted that message.
bool may_lack_a_count(const EventBuffer* event_buffer);

}  // namespace mpitune
