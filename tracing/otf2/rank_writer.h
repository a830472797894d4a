// Turns one rank's records into the events of its threads.
#pragma once

#include "tracing/analysis/overview.h"
#include "tracing/analysis/places.h"
#include "tracing/analysis/reconciliation.h"
#include "tracing/otf2/definitions.h"

namespace mpitune {

// What the ranks share while they are written, each by any thread.
struct TraceSources {
  const Job& job;
  const SourcePlaces& places;
  Reconciliation& reconciled;
  Definitions& definitions;
  Overview& overview;
};

// `threads` has a stream for each of threads_of(rank). Returns how many requests stay open.
uint64_t write_rank(const TraceSources& sources, const Job::Rank& rank, std::span<EventStream> threads);

}  // namespace mpitune
