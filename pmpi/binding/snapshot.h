#pragma once

#include "pmpi/helper/snapshot.h"

namespace mpitune {

// Just before the MPI's init, and just after: the threads that appear between are not the program's.
void note_library_threads(bool before);
// It is called on mpitune's own thread, and makes no call to the MPI.
Snapshot take_snapshot();

}  // namespace mpitune
