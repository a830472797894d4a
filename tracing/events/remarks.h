// The findings, transports and settings that are shown on a rank's first thread.
#pragma once

#include <vector>

#include "tracing/events/events.h"

namespace mpitune::events {

struct TimedRemark {
  uint64_t time;  // by the host's clock
  Remark remark;
};

// Sorted by time.
std::vector<TimedRemark> remarks_of(const Job& job, const Job::Rank& rank);

}  // namespace mpitune::events
