// How a rank tells its daemon that it is about to die, in memory that they share. A signal handler may use it.
#pragma once

#include <atomic>
#include <cstdint>

namespace mpitune {

struct LastWords {
  // The rank sets kBegun, fills in the rest and sets kSpoken. The daemon sets kHeard when it has looked at the rank.
  enum Stage { kSilent, kBegun, kSpoken, kHeard };

  std::atomic<Stage> stage;
  int status;  // as waitpid will give it
  int thread;
  uint64_t fault_address;
  uint64_t time;  // clock_ns
};

}  // namespace mpitune
