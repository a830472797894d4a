// Looks at how the ranks' threads get on with the host's CPUs: every half second at first, and ever more seldom.
#pragma once

#include <list>

#include "daemon/diagnosis/crowding.h"
#include "daemon/watched_rank.h"

namespace mpitune {

class CpuSampler {
 public:
  // Updates the ranks' profiles, if a look is due. Returns a finding once, when two looks in a row show crowding.
  std::optional<Finding> sample(std::list<WatchedRank>& ranks, LauncherKind launcher);

 private:
  struct Seen {
    ThreadTimes times;
    uint64_t ticks = 0;  // of its event buffer's clock
    uint64_t mpi_ticks = 0;
  };
  using SeenThreads = std::map<pid_t, Seen>;

  void read_rank(WatchedRank& rank, double seconds, SeenThreads& now, ThreadLoads& loads) const;

  SeenThreads seen_;
  double began_at_ = 0;
  double sampled_at_ = 0;
  int crowded_looks_ = 0;
  bool has_warned_ = false;
};

}  // namespace mpitune
