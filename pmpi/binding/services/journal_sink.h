// Where a rank's events and their metadata go. Without a daemon they are dropped, and the calls still succeed.
#pragma once

#include "tracing/journal/event_buffer.h"
#include "tracing/journal/metadata.h"

namespace mpitune {

class ThreadCounters;

namespace journal_sink {

// For the calling thread. It lives as long as the process. Only a `recorded` one reaches the journal.
EventBuffer& add_event_buffer(bool recorded);
// The calling thread's hardware counters, which the caller owns. Null if there are none to count.
ThreadCounters* start_counters();
void define_communicator(const CommunicatorMetadata& communicator);
// Replaces the list of the modules that hold call sites.
void set_code_map(const CodeMap& code);
void set_held_communicators(const HeldCommunicators& held);
// Replaces the list of what tuning has chosen.
void set_collectives(const std::vector<CollectiveChoice>& choices);

}  // namespace journal_sink

}  // namespace mpitune
