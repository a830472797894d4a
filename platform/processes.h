// Facts about other processes, from /proc.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/text.h"

namespace mpitune {

struct ProcessStat {
  pid_t parent = 0;
  std::string name;  // at most 15 bytes
  char state = 'X';
  std::string started;
};

// Nothing if there is no such process.
std::optional<ProcessStat> process_stat(pid_t pid);
// The value of one line of its status file, such as "TracerPid".
std::string process_status(pid_t pid, std::string_view label);
Strings process_arguments(pid_t pid);
// What a user calls the process with this command line: for Python the script or module, and else `short_name`.
std::string program_name(const std::string& short_name, const Strings& arguments);
// "running", or the system call's number and arguments, the stack pointer and the program counter.
Strings system_call_of(pid_t pid, pid_t thread);
// Differs for two processes that had the same id in turn.
std::string process_identity(pid_t pid);
bool process_is_alive(pid_t pid);
// Whether it is stopped by a signal or by a debugger.
bool process_is_stopped(pid_t pid);
bool process_is_traced(pid_t pid);
// Our id for the thread that the process, perhaps in another PID namespace, knows as `own_id`.
pid_t thread_seen_from_here(pid_t pid, pid_t own_id);

}  // namespace mpitune
