// Gives each of a rank's threads the counters that MPITUNE_PAPI names. All count what the first one could.
#pragma once

#include "pmpi/lifecycle/own_rank.h"
#include "tracing/counters/papi.h"

namespace mpitune {

class CounterSource {
 public:
  explicit CounterSource(OwnRank& self) : self_(self) {}
  // For the calling thread; null if there are none to count.
  std::unique_ptr<ThreadCounters> start() noexcept;

 private:
  OwnRank& self_;
  std::optional<Strings> events_;
};

}  // namespace mpitune
