// Facts about other processes, from /proc.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/text.h"

namespace mpitune {

Strings process_arguments(pid_t pid);
// Differs for two processes that had the same id in turn.
std::string process_identity(pid_t pid);
bool process_is_alive(pid_t pid);
// Whether it is stopped by a signal or by a debugger.
bool process_is_stopped(pid_t pid);
bool process_is_traced(pid_t pid);
// Parents come before their children.
std::vector<pid_t> descendants_of(pid_t pid);

}  // namespace mpitune
