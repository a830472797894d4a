// All that has to be settled between the ranks before each can be written by itself: which messages stay, and when.
#pragma once

#include "tracing/analysis/clocks.h"
#include "tracing/analysis/survey.h"

namespace mpitune {

struct Reconciliation {
  // The logs take about `memory` bytes, and the rest of them a scratch file in `folder`.
  Reconciliation(const Job& job, const std::string& folder, size_t memory = size_t{128} << 20U);

  [[nodiscard]] const HostClock& clock_of(int rank) const { return clocks[surveys[rank].clock]; }

  CommunicatorTable communicators;
  ScratchFile scratch;
  std::vector<Survey> surveys;  // by rank
  std::vector<HostClock> clocks;
  std::vector<size_t> frees;  // how many members freed each communicator
  uint64_t unmatched_sends = 0;
  bool is_partial = false;
  int64_t begin = INT64_MAX;
  int64_t end = 0;
};

}  // namespace mpitune
