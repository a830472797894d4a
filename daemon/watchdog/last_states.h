// Keeps each rank's LastState current in its metadata, from which a job that does not complete is explained.
#pragma once

#include "daemon/watched_rank.h"

namespace mpitune {

// When the rank has said Hello. `modules` are those that it has loaded.
void begin_last_state(WatchedRank& rank, const Strings& modules);
// Keeps these threads and this state for as long as the rank does not move.
void keep_view(WatchedRank& rank, ThreadViews threads, RankView state);
void forget_view_if_moved(WatchedRank& rank);
// Looks at a rank that is about to die, and lets it go on. Reading a stack takes long, so only a host's first has it.
void hear_last_words(WatchedRank& rank, bool reads_stack);
// At once, since the launcher may follow a dead rank within a millisecond, and take its exit status.
void note_hang_up(WatchedRank& rank, uint64_t now);
// The rank has gone, or the job is being ended.
void end_last_state(WatchedRank& rank, const Hello& job);

}  // namespace mpitune
