// All of mpitune's output inside a job goes through here, to stderr.
#pragma once

#include <string_view>

namespace mpitune {

// One write, so that lines of different ranks do not mix, and no SIGPIPE.
void print_to_stderr(std::string_view text);
// Prints "mpitune: TEXT".
void log_line(std::string_view text);
// For a process that outlives the ranks: the launcher waits for the last copy of a rank's stderr.
void release_stderr();

}  // namespace mpitune
