// The critical path: the chain of work, from rank to rank, in which nobody waits. Only a saving on it shortens the run.
#pragma once

#include "tracing/events/events.h"
#include "tracing/report/report.h"

namespace mpitune {

// One call's wait for another rank.
struct Delay {
  const FunctionInfo* function;
  const CallSites::Source* source;  // may be null
  const events::Communicator* communicator;
  WaitKind kind;
  int cause;
  events::Time since;
  events::Time until;
};

// A stretch outside MPI, and the call that ends it.
struct Work {
  const FunctionInfo* function;
  const CallSites::Source* source;  // may be null
  events::Time since;
  events::Time until;
};

// From the end of a rank's MPI_Init to the start of its MPI_Finalize.
struct RankSpan {
  events::Time begin = 0;
  events::Time end = 0;
  std::vector<Delay> delays;
  std::vector<Work> work;  // of its first thread, in order, without the shortest
};

// `ranks` has one entry for each rank. The longest steps come first.
std::vector<report::PathStep> find_critical_path(std::vector<RankSpan> ranks);

}  // namespace mpitune
