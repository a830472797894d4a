// Reads and checks this rank's arguments to a collective call. It sends nothing, and changes no argument.
#pragma once

#include "pmpi/binding/call.h"
#include "pmpi/binding/checking/compare_collectives.h"

namespace mpitune {

// What this rank's arguments say about a collective call.
struct Collective {
  CommonArguments common;
  Checksum own_blocks;  // where each rank has a count of its own
  bool untyped = false;
  uint64_t sent = 0;  // its own contribution and its result, as if nothing were in place
  uint64_t received = 0;
  int64_t count = 0;
  const Datatype* type = &kNoDatatype;
};

// For a wrong call that goes to the MPI all the same. The MPI may refuse it before any message is sent, and the other
// members then need not make the call, so this one must not wait for them.
MPITUNE_COLD void report_collective(Arguments arguments, Communicator& communicator, Violation violation) noexcept;

MPITUNE_HOT bool has_blocks_by_rank(const Arguments& arguments) {
  return arguments.has(Kind::kSendCounts) || arguments.has(Kind::kRecvCounts);
}

MPITUNE_HOT Violation check_root(const Arguments& arguments, const Communicator& communicator) {
  const int root = arguments.peer(Kind::kRoot);
  if (!arguments.has(Kind::kRoot) || (root >= 0 && root < communicator.peers)) return {};
  if (communicator.is_inter && (root == kRootHere || root == kNoPeer)) return {};
  return {Rule::kRank, Kind::kRoot, communicator.peers - 1, arguments.get<int>(Kind::kRoot)};
}

// Which of a call's buffers hold data here, apart from those that are in place.
struct Buffers {
  bool sends;
  bool receives;

  MPITUNE_HOT Buffers(const Arguments& arguments, const DataFlow& flow)
      : sends(flow.sends && !(flow.send_may_be_in_place && arguments.get<void*>(Kind::kSendBuffer) == MPI_IN_PLACE)),
        receives(!sends || (flow.receives &&
                            !(flow.recv_may_be_in_place && arguments.get<void*>(Kind::kRecvBuffer) == MPI_IN_PLACE))) {}
};

MPITUNE_HOT Operation operation_in(const Arguments& arguments, Thread& thread) {
  return arguments.has(Kind::kOp) ? thread.operation(arguments) : Operation{.op = Op::kNone};
}

// `own` is what the rank sends, or else what it receives.
MPITUNE_HOT Violation check_regular(const Arguments& arguments, Thread& thread, const DataFlow& flow, int size,
                                    const Data& own, const Operation& operation) {
  const Buffers buffers(arguments, flow);
  if (const Violation violation = check_data(own, buffers.sends ? kSending : kReceiving)) return violation;
  if (arguments.has(Kind::kOp)) {
    if (const Violation violation = check_operation(operation, own, own.type->reductions)) return violation;
  }
  if (!buffers.sends || !buffers.receives) return {};
  const Data other = arguments.has(Kind::kOp) ? data_at(arguments.get<Word>(Kind::kRecvBuffer), own.count, own.type)
                                              : thread.data(arguments, kReceiving);
  if (const Violation violation = check_data(other, kReceiving)) return violation;
  if (!Block::of(own).matches(Block::of(other))) return {Rule::kBlocksDiffer, Kind::kRecvCount, 0, other.count};
  return check_no_overlap(own, flow.sends_to_each ? size : 1, other, flow.receives_from_each ? size : 1);
}

// Working out again what is wrong keeps the details off the hot path.
MPITUNE_COLD void report_regular(Arguments arguments, Thread& thread, Communicator& communicator) noexcept;

// Whether the call is on an intracommunicator, with the same count and type for every rank.
MPITUNE_HOT bool is_regular(const Arguments& arguments, const Communicator& communicator) {
  const Role role = arguments.function->role;
  return !communicator.is_inter && !has_blocks_by_rank(arguments) && !is_neighbourly(role) &&
         role != Role::kReduceScatter;
}

// For such a call. It reports what is wrong.
MPITUNE_HOT Collective read_regular(const Call& call, Communicator& communicator) {
  const Arguments& arguments = call.arguments();
  const int root = arguments.peer(Kind::kRoot);
  const DataFlow flow = data_flow_of(arguments.function->role, communicator.rank, root);
  if (!flow.sends && !flow.receives) return {{arguments.function->family}};
  const Data own = call.thread().data(arguments, Buffers(arguments, flow).sends ? kSending : kReceiving);
  const Operation operation = operation_in(arguments, call.thread());
  if (check_regular(arguments, call.thread(), flow, communicator.size, own, operation)) [[unlikely]]
    report_regular(arguments, call.thread(), communicator);
  const Block block = Block::of(own);
  return {{arguments.function->family, root, operation.op, block},
          {},
          block.pattern == 0,
          flow.sends ? block.bytes * (flow.sends_to_each ? communicator.size : 1) : 0,
          flow.receives ? block.bytes * (flow.receives_from_each ? communicator.size : 1) : 0,
          own.count,
          own.type};
}

// For any other collective call. It reports what is wrong too.
[[gnu::noinline]] Collective read_irregular(Arguments arguments, Thread& thread, Communicator& communicator) noexcept;
Routes find_routes(Arguments arguments, Thread& thread, const Communicator& communicator);

}  // namespace mpitune
