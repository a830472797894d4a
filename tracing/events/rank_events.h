// The second pass over a rank's records, which turns them into the events of the stream.
#pragma once

#include "tracing/events/rank_context.h"

namespace mpitune::events {

// Gives `readers` all events of a rank that a journal has, and finishes them. It touches only that rank's message log,
// so different ranks may be emitted at once.
void emit_rank(const Job& job, const CallSites& sites, MatchedJob& matched, const RankInfo& info, RankReaders readers);

}  // namespace mpitune::events
