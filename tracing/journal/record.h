// The fixed records of the hot path. They are stored as they are, so their layout is part of the journal's format.
#pragma once

#include <cstdint>
#include <string>

#include "common/fields.h"

namespace mpitune {

// What a function does, as far as the trace, the checks and the watchdog care.
enum class Role {
  kOther,
  kPointToPoint,
  kBarrier,
  kBroadcast,
  kGather,
  kScatter,
  kAllgather,
  kAlltoall,
  kReduce,
  kAllreduce,
  kReduceScatter,
  kScan,
  kExscan,
  kNewCommunicator,
  kWindowCreate,
  kWindowAllocate,
  kWindowDynamic,
  kWindowFree,
  kWindowSync,
};
MPITUNE_ENUM_NAMES(Role, "other", "point-to-point", "barrier", "broadcast", "gather", "scatter", "allgather",
                   "alltoall", "reduce", "allreduce", "reduce-scatter", "scan", "exscan", "new-communicator",
                   "window-create", "window-allocate", "window-dynamic", "window-free", "window-sync")

constexpr bool is_collective(Role role) { return role >= Role::kBarrier && role <= Role::kExscan; }
constexpr bool makes_window(Role role) { return role >= Role::kWindowCreate && role <= Role::kWindowDynamic; }

// A journal carries its own table of these, so functions may be numbered anew in any release.
struct FunctionInfo {
  std::string name;
  Role role = Role::kOther;
  MPITUNE_FIELDS(name, role)
};

enum class RecordKind : uint16_t {
  kEnter = 1,     // first: the return address; second: the number of this collective call on the communicator
  kLeave = 2,     // first, second: bytes sent and received; for a window, second is the call that made it
  kSends = 3,     // follows kEnter: the call waits for `peer` to take a message with `tag`
  kReceives = 4,  // follows kEnter: it waits for such a message
};

constexpr int32_t kAny = -1;     // peer or tag
constexpr int32_t kNoPeer = -2;  // peer

struct Record {
  uint64_t time = 0;  // clock_ns
  RecordKind kind = RecordKind::kEnter;
  uint16_t function = 0;
  uint32_t communicator = 0;  // this rank's number for it; 0 for none
  int32_t peer = kNoPeer;     // or the root; a rank of the communicator
  int32_t tag = 0;
  uint64_t first = 0;
  uint64_t second = 0;
};
static_assert(sizeof(Record) == 40);

}  // namespace mpitune
