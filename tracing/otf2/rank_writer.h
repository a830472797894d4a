// Writes one rank's events as OTF2 records, a location for each thread. It only translates: all times, matches and
// repairs come from the stream.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "tracing/events/events.h"
#include "tracing/otf2/definitions.h"

namespace mpitune {

struct WrittenRank {
  std::vector<TraceLocation> locations;
  uint64_t open_requests = 0;
  events::Time end = 0;  // of its last event
};

// `when_written` is called once the rank's files are closed.
std::unique_ptr<events::RankReader> make_rank_writer(OTF2_Archive* archive, Definitions& definitions,
                                                     const events::RankInfo& rank,
                                                     std::function<void(const WrittenRank&)> when_written);

}  // namespace mpitune
