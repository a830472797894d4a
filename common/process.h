// Starting processes and threads without disturbing the program that we live in.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "common/environment.h"

namespace mpitune {

struct Command {
  Strings arguments;  // the first is the path of the program
  Variables environment;
  // {number in the child, descriptor here}. The last entry for a number counts. Standard streams that are not named
  // become /dev/null.
  std::vector<std::pair<int, int>> descriptors;
  // What a Child gets when its parent dies. A launcher needs a chance to end its ranks.
  int death_signal = SIGKILL;
};

// The descriptor on which a helper finds the channel to whoever started it.
constexpr int kParentChannel = 3;

// For use inside a rank. The process is not our child: the program gets no SIGCHLD, and its wait() finds nothing.
void spawn_detached(const Command& command);

// For use in mpitune's own processes. The child leads a process group, which is killed with this object, and it dies
// with its parent.
class Child {
 public:
  explicit Child(const Command& command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { kill(); }

  // The wait status, if it has ended within `seconds`.
  std::optional<int> wait(double seconds);
  void kill();
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
};

// "exit status 1" or "signal 11 (Segmentation fault)".
std::string describe_status(int status);
// A program that is started from here calls these two first: it may inherit the rank's signal state and descriptors.
void reset_signals();
void close_descriptors_from(int first);
// For mpitune's own programs.
void allow_many_descriptors();
void forbid_core_dumps();
// A scheduler signals every process of a job at once. One that calls this ends when its ranks have, and so can tidy up.
void ignore_job_signals();

// For exec: it ends with a null pointer, and points into `strings`.
std::vector<char*> pointers_to(Strings& strings);

// The thread takes none of the program's signals, and an exception only ends it.
std::thread start_quiet_thread(std::function<void()> body);

}  // namespace mpitune
