// What this host's ranks are doing, from their lanes and their stacks.
#pragma once

#include "pmpi/watchdog/diagnosis.h"
#include "pmpi/watchdog/recorder.h"

namespace mpitune {

// Whether the thread is inside the start-up or a wrapped call.
bool is_waiting(const WatchedRank& rank, const WatchedLane& watched);
std::string current_call(const Hello& job, const Lane& lane);
// One for each rank's first thread, and for each other thread that is inside a call.
ThreadViews view_ranks(std::list<WatchedRank>& ranks, const Hello& job);

// The body of the process that reads the stacks.
int run_stack_reader();

}  // namespace mpitune
