// The fixed records of the hot path. Their meaning is part of the journal's format.
#pragma once

#include <cstdint>
#include <string>

#include "common/fields.h"

namespace mpitune {

// What a function does, as far as the trace, the checks and the watchdog care. The non-blocking, persistent and
// large-count forms of a call have its role.
enum class Role {
  kOther,  // it may wait for other ranks, in a way that mpitune does not follow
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
  kNeighbourAllgather,
  kNeighbourAlltoall,
  kNewCommunicator,
  kWindowCreate,
  kWindowAllocate,
  kWindowDynamic,
  kWindowFree,
  kWindowSync,
  kWindowAccess,
  kCompletion,  // waits and tests
  kFile,
  kLocal,
};
MPITUNE_ENUM_NAMES(Role, "other", "point-to-point", "barrier", "broadcast", "gather", "scatter", "allgather",
                   "alltoall", "reduce", "allreduce", "reduce-scatter", "scan", "exscan", "neighbour-allgather",
                   "neighbour-alltoall", "new-communicator", "window-create", "window-allocate", "window-dynamic",
                   "window-free", "window-sync", "window-access", "completion", "file", "local")

constexpr bool is_collective(Role role) { return role >= Role::kBarrier && role <= Role::kNeighbourAlltoall; }
constexpr bool is_neighbourly(Role role) {
  return role == Role::kNeighbourAllgather || role == Role::kNeighbourAlltoall;
}
constexpr bool is_rooted(Role role) {
  return role == Role::kBroadcast || role == Role::kGather || role == Role::kScatter || role == Role::kReduce;
}

// What the timeline tells apart. Waits and tests count as point-to-point, since most requests are messages.
enum class CallGroup { kPointToPoint, kCollective, kOther };
constexpr size_t kCallGroups = 3;
constexpr CallGroup group_of(Role role) {
  if (role == Role::kPointToPoint || role == Role::kCompletion) return CallGroup::kPointToPoint;
  return is_collective(role) ? CallGroup::kCollective : CallGroup::kOther;
}

// Why a call may have to wait. A call that can wait for several reasons counts under the last of them.
enum class WaitKind : uint8_t { kNone, kLateReceiver, kLateSender, kCollective };
MPITUNE_ENUM_NAMES(WaitKind, "none", "late_receiver", "late_sender", "collective")

// A journal carries its own table of these, so functions may be numbered anew in any release.
struct FunctionInfo {
  std::string name;
  Role role = Role::kOther;
  MPITUNE_FIELDS(name, role)
};

// All but kEnter, kPolls, kPause, kResume and kCounters stand between a call's kEnter and its kLeave. Calls nest where
// a callback calls MPI. A request's number is unique in its rank, and any of its threads may complete it. A window is
// known by its `communicator` and by `tag`, the low bits of the number of the collective call that made it.
enum class RecordKind : uint16_t {
  // first: the return address. In a collective call, peer: the root; tag: a digest of its arguments; second: its
  // number on the communicator. In a call that waits for a message, peer and tag: what it asks for.
  kEnter = 1,
  // tag: kCallFailed if it returned an error, and the records inside it are void. After a blocking collective that
  // succeeded, communicator is set; first, second: bytes sent and received.
  kLeave,
  kSend,           // communicator, peer, tag; first: bytes; second: the request, or 0 if blocking
  kReceive,        // the same, of a message that has arrived
  kReceivePosted,  // second: the request
  kSendDone,       // second: the request
  kCancelled,      // second: the request, which moved no message
  kAbandoned,      // second: the request of a receive that was freed while active
  // function: the collective; communicator; peer: root; first: bytes sent; second: the request. For a persistent one,
  // tag: the low 31 bits of the number of its init call, or 0 if that is not known.
  kCollectiveBegun,
  kCollectiveDone,     // the same, with first: bytes received
  kCommunicatorMade,   // communicator
  kCommunicatorFreed,  // communicator
  kWindowMade,         // the window
  kWindowFreed,        // the window
  // The window; peer: the target; first: bytes; second: the request, or 0. The function tells which access it is.
  kAccess,
  kAccessDone,  // the window; second: the request
  // The window; peer: the target, or kAny for all; first: 1 for an exclusive lock; second: the number of the
  // communicator metadata that holds the group of a post, start, complete or wait. The function tells which it is.
  kWindowSync,
  kPolls,  // function; first: how many more calls found nothing and were not recorded singly
  kPause,  // MPI_Pcontrol; this thread's calls are not recorded until kResume
  kResume,
  kCounters,  // before a kEnter or kLeave: first and second are the values of counters number `peer` and `peer` + 1
};

constexpr bool needs_a_call(RecordKind kind) { return kind > RecordKind::kLeave && kind < RecordKind::kPolls; }

constexpr int32_t kCallFailed = 1;
constexpr int32_t kAny = -1;       // peer or tag
constexpr int32_t kNoPeer = -2;    // peer
constexpr int32_t kRootHere = -3;  // MPI_ROOT

struct Record {
  uint64_t time = 0;  // ticks in an event buffer; clock_ns in a journal
  RecordKind kind = RecordKind::kEnter;
  uint16_t function = 0;
  uint32_t communicator = 0;  // this rank's number for it; 0 for none, or one that reaches into another job
  int32_t peer = kNoPeer;     // a rank of the communicator, or of its remote group
  int32_t tag = 0;
  uint64_t first = 0;
  uint64_t second = 0;

  bool operator==(const Record&) const = default;
};
static_assert(sizeof(Record) == 40);

}  // namespace mpitune
