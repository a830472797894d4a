// Timed intervals of the start-up, as ranks and agents report them to the daemon.
#pragma once

#include <cstdint>
#include <string>

#include "common/fields.h"

namespace mpitune {

// An interval of the start-up, which the trace shows as a region. Times are this host's clock_ns.
struct Span {
  std::string name;
  uint64_t begin = 0;
  uint64_t end = 0;  // 0 while it lasts; it is then sent again, with the same name and begin
  std::string outcome;
  double latency_us = 0;
  MPITUNE_FIELDS(name, begin, end, outcome, latency_us)
};

}  // namespace mpitune
