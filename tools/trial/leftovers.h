#pragma once

namespace mpitune {

// From now on, tells the supervisor of each shared-memory file and segment that this process creates, so that it can
// remove exactly those after a crash or a kill.
void report_leftovers();

}  // namespace mpitune
