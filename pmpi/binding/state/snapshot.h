// Describes what a rank is waiting for, so that the watchdog can tell whether the job is deadlocked.
#pragma once

#include "protocol/snapshot.h"

namespace mpitune {

// The threads that appear between these two calls are the MPI's or mpitune's, provided that the program had no second
// thread which could have started one. In doubt a thread counts as the program's, and so may end any wait.
void list_threads_before_init();
void list_threads_after_init();
// It is called on mpitune's own thread, and makes no call to the MPI.
Snapshot take_snapshot();

}  // namespace mpitune
