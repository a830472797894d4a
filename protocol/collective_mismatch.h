// Names the difference between ranks' collective calls. Pure.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "protocol/announcement.h"
#include "tracing/journal/metadata.h"

namespace mpitune {

struct CollectiveCall {
  int rank = 0;
  uint64_t communicator = 0;
  uint64_t number = 0;
  std::string function;
  int root = kNoPeer;
  int32_t brief = 0;
  std::string data;  // such as "4 x MPI_INT", if known
  CodeAddress site;
  MPITUNE_FIELDS(rank, communicator, number, function, root, brief, data, site)
};
using CollectiveCalls = std::vector<CollectiveCall>;

struct Mismatch {
  Announcement announcement;
  uint64_t communicator = 0;
  uint64_t number = 0;
  bool cannot_match = false;  // the functions or the roots differ
};

// For calls of one number on one communicator.
bool calls_differ(std::span<const CollectiveCall> calls);
// The first difference on each communicator, among calls of the same number.
std::vector<Mismatch> find_mismatches(CollectiveCalls calls);
// Says that these calls differ in `what`. The ranks outside the largest group of like calls are blamed.
Announcement explain_mismatch(std::span<const CollectiveCall> calls, const std::string& what);

// The collective calls among a rank's records.
void add_collective_calls(CollectiveCalls& calls, std::span<const Record> records, const RankMetadata& rank,
                          const std::vector<FunctionInfo>& functions,
                          const std::map<uint32_t, CommunicatorMetadata>& communicators);

}  // namespace mpitune
