// Checks that an OTF2 archive is valid and obeys MPI's rules. It shares no code with the converter, so that a fault
// there cannot hide itself.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/fields.h"

namespace mpitune {

enum class DefectKind {
  kArchive,
  kDefinition,
  kClock,
  kOrder,
  kCount,
  kNesting,
  kRequest,
  kMessage,
  kCollective,
  kCommunicator,
  kWindow,
  kMetric,
};
MPITUNE_ENUM_NAMES(DefectKind, "archive", "definition", "clock", "order", "count", "nesting", "request", "message",
                   "collective", "communicator", "window", "metric")

struct Defect {
  DefectKind kind = DefectKind::kArchive;
  std::string place;  // the location and the time, if it has them
  std::string what;
};

// What an archive says that its job really lacked.
struct DeclaredGaps {
  uint64_t unmatched_sends = 0;
  uint64_t open_requests = 0;
  bool partial = false;
  bool mismatched_collectives = false;
  // Release 0.1.0 wrote CommCreate and CommDestroy outside a collective for MPI_Comm_idup and for incomplete frees.
  bool bare_communicator_records = false;
};

struct TraceCheck {
  std::vector<Defect> defects;  // the first few of each kind
  std::map<DefectKind, uint64_t> counts;
  DeclaredGaps declared;
  uint64_t locations = 0;
  uint64_t events = 0;
  uint64_t messages = 0;
};

// `anchor` is the archive's .otf2 file. Memory grows with the definitions, the locations and what is in flight at one
// time, and not with the length of the trace.
TraceCheck check_trace(const std::string& anchor);
std::string format_check(const TraceCheck& check, const std::string& anchor);

}  // namespace mpitune
