// Everything that depends on more than one rank: which messages match, and how the clocks relate. With it, each rank's
// events can be produced without looking at any other rank.
#pragma once

#include "tracing/matching/clocks.h"
#include "tracing/matching/scan.h"

namespace mpitune {

struct MatchedJob {
  // The logs take about `memory` bytes, and the rest of them a scratch file in `folder`.
  MatchedJob(const Job& job, const std::string& folder, size_t memory = size_t{128} << 20U);

  [[nodiscard]] const HostClock& clock_of(int rank) const { return clocks[scans[rank].clock]; }

  CommunicatorTable communicators;
  ScratchFile scratch;
  std::vector<RankScan> scans;  // by rank
  std::vector<HostClock> clocks;
  std::vector<size_t> frees;  // how many members freed each communicator
  uint64_t unmatched_sends = 0;
  bool is_partial = false;
  int64_t begin = INT64_MAX;
  int64_t end = 0;
};

}  // namespace mpitune
