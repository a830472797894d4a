// Tells the daemon where a rank's communicators were made, once it holds so many that they may run out.
#pragma once

namespace mpitune {

// After the communicator is in the table, and after it has left it.
void count_new_communicator();
void count_freed_communicator();

}  // namespace mpitune
