// When a running job's latest events are saved, in case it is killed whole. Times are seconds since the daemon began.
#pragma once

#include <algorithm>

namespace mpitune {

class CheckpointSchedule {
 public:
  // The intervals double, up to a minute.
  [[nodiscard]] bool is_due(double now) const { return now >= next_; }
  // Whether one that is asked for, as when ranks are blocked, may come early. A job that often blocks gets few.
  [[nodiscard]] bool allows_early(double now) const { return now - last_ >= std::clamp(now / 4, 1.0, 15.0); }
  void note_saved(double now) {
    last_ = now;
    next_ = now + std::clamp(now, 1.0, 60.0);
  }

 private:
  double last_ = 0;
  double next_ = 1;
};

}  // namespace mpitune
