// One pass over all events of an archive, which hands each to the check for its kind.
#pragma once

#include "tracing/check/postings.h"

namespace mpitune::trace_check {

// Reads the events of all locations once, in the order of time, and adds to `result` what it finds. An archive can be
// read so only once.
void read_events(const Archive& archive, const Definitions& definitions, Lookahead& lookahead, TraceCheck& result);

}  // namespace mpitune::trace_check
