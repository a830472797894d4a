// Function names and source lines, through elfutils.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/fields.h"
#include "platform/modules.h"

struct Dwfl;

namespace mpitune {

struct Frame {
  CodeAddress address;
  std::string function;
  std::string file;
  int line = 0;
  MPITUNE_FIELDS(address, function, file, line)

  // "app.c:12", or "app+0x1234" without debug information.
  [[nodiscard]] std::string place() const;
  // "main (app.c:12)"
  [[nodiscard]] std::string text() const;
};

struct Stack {
  std::vector<Frame> frames;  // the innermost first
  std::string problem;        // why there are none, or too few
  MPITUNE_FIELDS(frames, problem)
};

class Symbols {
 public:
  // Describes the call that would return to `address`.
  Frame call_before(const CodeAddress& address);
  Frame at(const CodeAddress& address);

 private:
  std::map<std::string, std::shared_ptr<Dwfl>> modules_;
};

// Stops the thread for a moment with ptrace, unless that would cut short a system call of the program's. Only a
// short-lived process may call this: a thread that cannot be stopped at once stays attached until the caller exits.
Stack read_stack(pid_t process, pid_t thread, bool inside_mpi, Symbols& symbols);

}  // namespace mpitune
