// The standard's rules for one call's arguments. Each check returns the first Violation that it finds, and has no side
// effect. Those that run on every call are inline.
#pragma once

#include <algorithm>
#include <string>

#include "pmpi/api/function.h"
#include "pmpi/checks/datatype.h"

namespace mpitune {

enum class Rule : uint8_t {
  kNone,
  kHandle,
  kNullPointer,
  kNegative,
  kNotPositive,
  kNullBuffer,
  kInPlace,
  kOverlap,
  kRank,
  kTag,
  kOpOnType,
  kNoTopology,
  kIntercommunicator,
  kNoMemory,
  kLockType,
  kAssertion,
  kOriginAndTargetDiffer,
  kOutsideWindow,
  kNotPersistent,
  kActive,
  kPredefined,
  kBlocksDiffer
};

// Which rule an argument violates; false if none. It is small enough to be returned in registers.
struct Violation {
  Rule rule = Rule::kNone;
  Kind argument = Kind::kNone;
  int32_t detail = 0;  // the limit, or 1 + the index of an array's item, or for kNullPointer 1 + the parameter's place
  int64_t value = 0;

  explicit constexpr operator bool() const { return rule != Rule::kNone; }
};

enum class BufferKind : uint8_t { kOrdinary, kNull, kInPlace };

// A buffer with its count and datatype.
struct Data {
  BufferKind kind;
  uintptr_t buffer;
  int64_t count;
  const Datatype* type;

  [[nodiscard]] constexpr uint64_t bytes() const { return count > 0 ? static_cast<uint64_t>(count) * type->size : 0; }
};

constexpr Violation check_handle(HandleState state, Kind argument) {
  return state == HandleState::kUsable ? Violation()
                                       : Violation{Rule::kHandle, argument, 0, static_cast<int64_t>(state)};
}

[[gnu::always_inline]] constexpr Violation check_data(const Data& data, const Side& side) {
  if (data.kind == BufferKind::kInPlace) return {Rule::kInPlace, side.buffer};
  if (data.count < 0) return {Rule::kNegative, side.count, 0, data.count};
  if (data.count == 0) return {};
  if (const Violation violation = check_handle(data.type->state, side.type)) return violation;
  // With a derived type, NULL is MPI_BOTTOM, and the displacements are addresses.
  if (data.kind == BufferKind::kNull && data.type->size != 0 && data.type->true_lb == 0)
    return {Rule::kNullBuffer, side.buffer};
  return {};
}

// `peer` is kAny or kNoPeer for the wildcard and the null rank, and `given` is as the program wrote it.
[[gnu::always_inline]] constexpr Violation check_peer(int peer, int given, int peers, Kind argument) {
  if ((peer >= 0 && peer < peers) || peer == kNoPeer || (peer == kAny && argument == Kind::kSource)) return {};
  return {Rule::kRank, argument, peers - 1, given};
}

[[gnu::always_inline]] constexpr Violation check_tag(int tag, int given, int highest, Kind argument) {
  if ((tag >= 0 && tag <= highest) || (tag == kAny && argument == Kind::kRecvTag)) return {};
  return {Rule::kTag, argument, highest, given};
}

// Only predefined types are checked: others may interleave. A side holds `blocks` times its count.
[[gnu::always_inline]] constexpr Violation check_no_overlap(const Data& sent, uint64_t sent_blocks,
                                                            const Data& received, uint64_t received_blocks) {
  const bool overlap = sent.buffer < received.buffer + received.bytes() * received_blocks &&
                       received.buffer < sent.buffer + sent.bytes() * sent_blocks;
  return overlap && sent.type->predefined && received.type->predefined && sent.bytes() != 0 && received.bytes() != 0
             ? Violation{Rule::kOverlap, Kind::kSendBuffer}
             : Violation();
}

[[gnu::always_inline]] constexpr Violation check_operation(const Operation& operation, const Data& data,
                                                           uint16_t allowed) {
  if (const Violation violation = check_handle(operation.state, Kind::kOp)) return violation;
  if (data.count <= 0 || (allowed & bit_of(operation.op)) != 0) return {};
  return {Rule::kOpOnType, Kind::kOp, 0, static_cast<int64_t>(operation.op)};
}

Violation check_window_memory(bool base_is_null, int64_t size, int64_t unit);
// Whether the data fits the window's size and displacement unit at the target.
[[gnu::always_inline]] constexpr Violation check_window_bounds(const Data& target, int64_t displacement, int64_t size,
                                                               int64_t unit) {
  if (target.bytes() == 0) return {};
  const Datatype& type = *target.type;
  const __int128_t last_item = __int128_t{target.count - 1} * type.extent;
  const __int128_t start = __int128_t{displacement} * unit + type.true_lb;
  const __int128_t excess = std::max(-(start + std::min<__int128_t>(last_item, 0)),
                                     start + std::max<__int128_t>(last_item, 0) + type.true_extent - size);
  if (excess <= 0) return {};
  return {Rule::kOutsideWindow, Kind::kTargetDisp, static_cast<int32_t>(std::min<__int128_t>(excess, INT32_MAX)),
          displacement};
}
// For the origin and target of a one-sided call: whether `into` is large enough for `from`, with a matching signature.
Violation check_data_fits(Data from, Data into, Kind argument);

// Whether this rank sends and receives in a collective call, and so which of its arguments are significant.
struct DataFlow {
  bool sends = false;
  bool receives = false;
  bool send_may_be_in_place = false;
  bool recv_may_be_in_place = false;
  bool sends_to_each = false;  // the count is for each rank, not in all
  bool receives_from_each = false;
};

[[gnu::always_inline]] constexpr DataFlow data_flow_of(Role role, int rank, int root) {
  const bool at_root = rank == root;
  switch (role) {
    case Role::kBroadcast:
      return {.sends = at_root, .receives = !at_root};
    case Role::kGather:
      return {.sends = true, .receives = at_root, .send_may_be_in_place = at_root, .receives_from_each = true};
    case Role::kScatter:
      return {.sends = at_root, .receives = true, .recv_may_be_in_place = at_root, .sends_to_each = true};
    case Role::kAllgather:
      return {.sends = true, .receives = true, .send_may_be_in_place = true, .receives_from_each = true};
    case Role::kAlltoall:
      return {true, true, true, false, true, true};
    case Role::kReduce:
      return {.sends = true, .receives = at_root, .send_may_be_in_place = at_root};
    case Role::kExscan:
      return {.sends = true, .receives = rank > 0, .send_may_be_in_place = true};
    case Role::kAllreduce:
    case Role::kReduceScatter:
    case Role::kScan:
      return {.sends = true, .receives = true, .send_may_be_in_place = true};
    case Role::kNeighbourAllgather:
      return {.sends = true, .receives = true, .receives_from_each = true};
    case Role::kNeighbourAlltoall:
      return {true, true, false, false, true, true};
    default:
      return {};
  }
}

// The same on an intercommunicator, where `root` is kRootHere, kNoPeer or a rank of the other group.
constexpr DataFlow data_flow_between_groups(Role role, int root) {
  DataFlow flow = data_flow_of(role, 1, root == kRootHere ? 1 : 0);
  flow.send_may_be_in_place = flow.recv_may_be_in_place = false;
  if (!is_rooted(role)) return flow;
  const bool root_sends = role == Role::kBroadcast || role == Role::kScatter;
  flow.sends = root != kNoPeer && (root == kRootHere) == root_sends;
  flow.receives = root != kNoPeer && !flow.sends;
  return flow;
}

// For Rule::kBlocksDiffer, with the counts and types that a Violation is too small to hold.
std::string describe_block_mismatch(const Data& sent, const Data& received);
// "count is -1, but it must not be negative"
std::string describe(const Violation& violation, const Function& function);

}  // namespace mpitune
