// Runs a child as if the shell had started it: it has our descriptors, terminal and process group, and gets our
// signals.
#pragma once

#include <csignal>
#include <optional>

#include "common/fd.h"
#include "tools/run/forwarding.h"

namespace mpitune {

// Tells a signal that was sent to our whole process group, as by Ctrl-C, from one that was sent to us alone. Passing
// on the first kind would deliver it twice, and a second SIGINT makes mpirun leave without cleaning up.
class GroupWitness {
 public:
  GroupWitness() { start(); }
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness() { stop(); }

  bool also_got(int number);

 private:
  void start();
  void stop();

  pid_t pid_ = -1;
  Fd lifeline_;
};

class Foreground {
 public:
  // The first word is looked up on the PATH.
  explicit Foreground(const Invocation& invocation);

  // Passes signals on for up to `seconds`. Gives the wait status once the child has ended.
  std::optional<int> attend(double seconds);
  [[nodiscard]] pid_t pid() const { return pid_; }
  // The SIGINT or SIGTERM that has asked it to end, or 0.
  [[nodiscard]] int asked_to_end() const { return asked_to_end_; }
  // From now on signals act on this process.
  void step_back();

 private:
  void pass_on(const siginfo_t& signal);

  sigset_t taken_{};
  sigset_t mask_before_{};
  std::optional<GroupWitness> witness_;
  pid_t pid_ = -1;
  int asked_to_end_ = 0;
  bool asked_to_stop_ = false;
};

// Replaces this process.
[[noreturn]] void become(const Invocation& invocation);
// Ends this process as the one with this wait status ended, so that a shell sees a signal as a signal.
[[noreturn]] void exit_like(int status);

}  // namespace mpitune
