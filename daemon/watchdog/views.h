// What this host's ranks are doing, from their event buffers, their own word and their stacks.
#pragma once

#include "daemon/diagnosis/job_view.h"
#include "daemon/watched_rank.h"

namespace mpitune {

// Whether the thread is inside the start-up or a call that involves other ranks, or keeps polling.
bool is_waiting(const Hello& job, const WatchedRank& rank, const WatchedThread& watched);
std::string current_call(const Hello& job, const WatchedThread& watched);
// It has each rank's first thread, and each other thread that is waiting.
JobView view_ranks(std::list<WatchedRank>& ranks, const Hello& job);

// The body of the process that reads stacks and source lines.
int run_stack_reader();

}  // namespace mpitune
