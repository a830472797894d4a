// Function names and source lines, through elfutils.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>

#include "platform/stack.h"

struct Dwfl;

namespace mpitune {

class Symbols {
 public:
  // Describes the call that would return to `address`.
  Frame call_before(const CodeAddress& address);
  Frame at(const CodeAddress& address);
  // The file as elfutils has read it, at the addresses of its own symbol table.
  Dwfl* module(const std::string& path);

 private:
  std::map<std::string, std::shared_ptr<Dwfl>> modules_;
};

// Stops the thread for a moment with ptrace, unless that would cut short a system call of the program's. Only a
// short-lived process may call this: a thread that cannot be stopped at once stays attached until the caller exits.
Stack read_stack(pid_t process, pid_t thread, bool inside_mpi, Symbols& symbols);

}  // namespace mpitune
