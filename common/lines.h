// Reads another program's output line by line, as it comes.
#pragma once

#include <functional>

#include "common/process.h"

namespace mpitune {

// Runs a command to its end, passing on each line of its stdout and stderr. Returns its wait status.
int run_reading_lines(Command command, const std::function<void(const std::string&)>& on_line);

}  // namespace mpitune
