// Lets the daemon look at a rank that crashes or exits without MPI_Finalize, while it still has its stack and files.
#pragma once

#include "tracing/journal/last_words.h"

namespace mpitune {

// After the MPI's init. With `catches_crashes`, mpitune's handler goes in front of the MPI's or the default one, and
// makes way for that once the daemon has looked. A signal for which the program has a handler is left alone.
void prepare_last_words(LastWords& words, bool catches_crashes);
// Puts back the earlier handlers, where mpitune's is still in place.
void stop_catching_crashes();
// From the last exit handler.
void tell_of_exit(int exit_status);

}  // namespace mpitune
