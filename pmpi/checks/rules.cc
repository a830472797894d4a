#include "pmpi/checks/rules.h"

namespace mpitune {
namespace {

using Complaint = std::optional<std::string>;

std::string but(const std::string& argument, const std::string& value, const std::string& rule) {
  return fmt::format("{} is {}, but {}", argument, value, rule);
}

Complaint check_side(const SideFacts& side, bool may_be_in_place, const CallFacts& call) {
  if (side.buffer.value == BufferKind::kInPlace) {  // its count and type are then ignored
    if (may_be_in_place) return std::nullopt;
    return but(side.buffer.name, "MPI_IN_PLACE", "this call does not allow that for this argument on this rank");
  }
  if (side.count && side.count.value < 0)
    return but(side.count.name, std::to_string(side.count.value), "a count must not be negative");
  if (side.counts && side.counts.value == nullptr)
    return but(side.counts.name, "NULL", "it must hold a count for each rank");
  bool has_data = side.count.value > 0;
  for (int peer = 0; side.counts && peer < call.size; ++peer) {
    const int count = side.counts.value[peer];
    if (count < 0)
      return but(fmt::format("{}[{}]", side.counts.name, peer), std::to_string(count), "a count must not be negative");
    has_data |= count > 0 && (call.role != Role::kReduceScatter || peer == call.rank);
  }
  if (has_data && side.type_is_null.value) return but(side.type_is_null.name, "MPI_DATATYPE_NULL", "data needs a type");
  // With a derived type, NULL is MPI_BOTTOM.
  if (has_data && side.buffer.value == BufferKind::kNull && side.type_is_predefined) {
    return but(side.buffer.name, "NULL", "there is data of a predefined type for it");
  }
  return std::nullopt;
}

Complaint check_collective(const CallFacts& call) {
  // Between two groups, other arguments count, and MPI_ROOT and MPI_PROC_NULL are roots.
  if (call.is_inter) return std::nullopt;
  if (call.root && (call.root.value < 0 || call.root.value >= call.size)) {
    return but(call.root.name, std::to_string(call.root.value),
               fmt::format("the communicator's ranks are 0 to {}", call.size - 1));
  }
  if (call.op_is_null.value) return but(call.op_is_null.name, "MPI_OP_NULL", "a reduction needs an operation");
  const Shape shape = shape_of(call.role, call.rank, call.root.value);
  if (auto broken = shape.sends ? check_side(call.send, shape.send_may_be_in_place, call) : std::nullopt) return broken;
  if (auto broken = shape.receives ? check_side(call.recv, shape.recv_may_be_in_place, call) : std::nullopt)
    return broken;
  // With displacements or derived types, two buffers can start at one address and not overlap.
  if (shape.sends && shape.receives && call.same_buffers && call.send.count.value > 0 && call.recv.count.value > 0 &&
      call.send.type_is_predefined && call.recv.type_is_predefined) {
    return but(call.send.buffer.name, fmt::format("the same as {}", call.recv.buffer.name),
               "they must not overlap: use MPI_IN_PLACE");
  }
  return std::nullopt;
}

Complaint check_window(const CallFacts& call) {
  if (call.is_inter) return but(call.comm_is_null.name, "an intercommunicator", "a window needs an intracommunicator");
  if (call.window_size.value < 0)
    return but(call.window_size.name, std::to_string(call.window_size.value), "a size must not be negative");
  if (call.unit && call.unit.value <= 0)
    return but(call.unit.name, std::to_string(call.unit.value), "it must be positive");
  if (call.base_is_null.value && call.window_size.value > 0) {
    return but(call.base_is_null.name, "NULL",
               fmt::format("a window of {} bytes needs memory", call.window_size.value));
  }
  return std::nullopt;
}

Complaint check_transfer(const SideFacts& side, const CallFacts& call) {
  if (!side.peer) return std::nullopt;
  const bool receives = &side == &call.recv;
  const int peer = side.peer.value;
  if (!call.is_inter && peer != kNoPeer && !(receives && peer == kAny) && (peer < 0 || peer >= call.size)) {
    return but(side.peer.name, peer == kAny ? "MPI_ANY_SOURCE" : std::to_string(side.given_peer),
               fmt::format("the communicator's ranks are 0 to {}", call.size - 1));
  }
  if (side.tag.value < 0 && !(receives && side.tag_is_any))
    return but(side.tag.name, std::to_string(side.tag.value), "a tag must not be negative");
  return peer == kNoPeer ? std::nullopt : check_side(side, false, call);
}

}  // namespace

std::optional<std::string> broken_rule(const CallFacts& call) {
  if (call.comm_is_null.value) return but(call.comm_is_null.name, "MPI_COMM_NULL", "the call needs a communicator");
  if (call.result_is_null.value) return but(call.result_is_null.name, "NULL", "the call returns its result there");
  if (is_collective(call.role)) return check_collective(call);
  if (makes_window(call.role)) return check_window(call);
  if (auto broken = check_transfer(call.send, call)) return broken;
  return check_transfer(call.recv, call);
}

}  // namespace mpitune
