// The parts of a journal that are not on the hot path. They are stored as JSON.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/environment.h"
#include "common/finding.h"
#include "common/span.h"
#include "common/transport.h"
#include "tracing/journal/lane.h"

namespace mpitune {

struct HostNote {
  std::string name;
  std::string run;
  int64_t wall_offset_ns = 0;  // from this host's clock_ns to the time since 1970
  bool wants_trace = true;
  std::vector<FunctionInfo> functions;
  MPITUNE_FIELDS(name, run, wall_offset_ns, wants_trace, functions)
};

enum class Fate { kRunning, kFinalized, kKilled, kAborted, kHung, kWithdrawn };
MPITUNE_ENUM_NAMES(Fate, "running", "finalized", "killed", "aborted", "hung", "withdrawn")

struct TimedFinding {
  uint64_t time = 0;
  Finding finding;
  MPITUNE_FIELDS(time, finding)
};

struct RankNote {
  int rank = 0;
  int ranks = 1;
  std::string program;
  std::string mpi;
  std::vector<Span> spans;  // each within the one that is open before it; the first is MPI_Init
  std::vector<TimedFinding> findings;
  std::string tuning;  // the report's "tuning" object, as JSON text; on the leader alone
  Variables settings;  // what mpitune changed for this rank
  Transport transport;
  Transport trial_transport;
  Fate fate = Fate::kRunning;
  uint64_t last_seen = 0;
  std::map<std::string, Total> totals;
  MPITUNE_FIELDS(rank, ranks, program, mpi, spans, findings, tuning, settings, transport, trial_transport, fate,
                 last_seen, totals)
};

struct CommunicatorNote {
  int rank = 0;
  uint32_t number = 0;  // as in this rank's records
  uint64_t id = 0;      // the same on all members
  std::string name;
  std::string members;  // as ranges of world ranks
  MPITUNE_FIELDS(rank, number, id, name, members)
};

}  // namespace mpitune
