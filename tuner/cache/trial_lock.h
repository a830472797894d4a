// Lets one of many jobs that start at once run the trials for all. It only saves work: no result depends on it.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "common/clock.h"
#include "common/fd.h"

namespace mpitune {

// A file under flock, so a holder that dies lets go at once. The holder also keeps the file growing, which shows that
// it is not suspended or cut off. Any call may hang with the file system.
class TrialLock {
 public:
  enum class State {
    kUnavailable,  // there is nothing to wait for: the holder has finished or is silent, or the file system has no
                   // locks
    kBusy,
    kTaken,
  };

  explicit TrialLock(std::string path, double silence_limit = 3);

  // To be called several times a second, until it gives something other than kBusy.
  State try_to_take();
  // Tells those who wait that the trials are over. Destroying the lock instead passes it on to one of them.
  void release();

 private:
  [[nodiscard]] bool is_still_named() const;
  void keep_growing() const;

  std::string path_;
  double silence_limit_;
  std::shared_ptr<Fd> file_;
  off_t size_seen_ = -1;
  Stopwatch silence_;
};

}  // namespace mpitune
