// A host's daemon holds a copy of a rank's stderr, and most launchers wait until the last copy is closed. So a daemon
// that cannot go on must not outlast its ranks, which are in no state to end it when they have crashed.
#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <vector>

namespace mpitune {

// Ends this process when its ranks have gone and the thread that made the guard is blocked, as by a hung file system.
class Guard {
 public:
  Guard();
  void add_rank(pid_t pid);

 private:
  struct Ranks {
    std::mutex lock;
    std::vector<pid_t> pids;
  };
  static void keep_watch(clockid_t work, Ranks& ranks);

  std::shared_ptr<Ranks> ranks_ = std::make_shared<Ranks>();
};

// Has the kernel continue this process, and a child that is still starting, when the socket's other end is closed.
// No thread can help a process that somebody has stopped.
void wake_on_hangup(int socket);

}  // namespace mpitune
