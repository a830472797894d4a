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
// Asks these ranks what they wait for, and keeps that as their last state. No stack is read.
void keep_views_of(const std::vector<WatchedRank*>& blocked, const Hello& job);
// For a rank that cannot be asked. Each stack has only the site of the call.
ThreadViews threads_by_records(WatchedRank& rank, const Hello& job);
// `thread` is its id as the rank knows it.
Stack stack_of(const WatchedRank& rank, int thread);
Variables settings_of(const WatchedRank& rank);

// The body of the process that reads stacks and source lines.
int run_stack_reader();

}  // namespace mpitune
