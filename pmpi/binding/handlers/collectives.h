// Collective calls.
#pragma once

#include "pmpi/binding/call.h"
#include "pmpi/binding/checking/collective_checks.h"

namespace mpitune {

// What this rank's arguments say of the call.
struct Collective {
  Terms terms;
  Shares own_blocks;  // where each rank has a count of its own
  bool untyped = false;
  uint64_t sent = 0;  // its own contribution and its result, as if nothing were in place
  uint64_t received = 0;
  int64_t count = 0;
  const Datatype* type = &kNoDatatype;
};

MPITUNE_COLD void note_failed_collective(Communicator& communicator, int error) noexcept;
// For a wrong call that goes to the MPI all the same. The MPI may refuse it before any message is sent, and the other
// members then need not make the call, so this one must not wait for them.
MPITUNE_COLD void report_collective(Arguments arguments, Communicator& communicator, Violation violation) noexcept;

// Numbers the call, adds it to the balance, and enters it.
class Turn {
 public:
  MPITUNE_HOT Turn(Call& call, Communicator& communicator, const Collective& collective, RouteFinder routes = nullptr)
      : communicator_(communicator),
        number_(communicator.collectives.get() + 1),
        journal_(journal_number(communicator)) {
    communicator.collectives.set(number_);
    if (communicator.is_balanced) {
      const Shares shares = Shares::of(collective.terms, number_, communicator.rank, communicator.size);
      communicator.balance.shape += shares.shape + collective.own_blocks.shape;
      communicator.balance.types += shares.types + collective.own_blocks.types;
      communicator.balance.untyped |= collective.untyped;
    }
    call.enter(journal_, collective.terms.root, collective.terms.brief(), communicator.lacks_global_id ? 0 : number_);
    if (communicator.comparison && communicator.is_balanced) [[unlikely]] {
      compare_collectives(call.arguments(), communicator,
                          {&call.function(), call.arguments().caller, number_, collective.terms, collective.count,
                           collective.type->name},
                          routes);
    }
  }

  [[nodiscard]] MPITUNE_HOT int forward(Call& call) const {
    const int status = call.forward();
    if (status != MPI_SUCCESS) [[unlikely]] {
      note_failed_collective(communicator_, status);
    }
    return status;
  }
  [[nodiscard]] uint64_t number() const { return number_; }
  [[nodiscard]] uint32_t journal() const { return journal_; }

 private:
  Communicator& communicator_;
  uint64_t number_;
  uint32_t journal_;
};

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

  MPITUNE_HOT Buffers(const Arguments& arguments, const Shape& shape)
      : sends(shape.sends && !(shape.send_may_be_in_place && arguments.get<void*>(Kind::kSendBuffer) == MPI_IN_PLACE)),
        receives(!sends || (shape.receives &&
                            !(shape.recv_may_be_in_place && arguments.get<void*>(Kind::kRecvBuffer) == MPI_IN_PLACE))) {
  }
};

MPITUNE_HOT Operation operation_in(const Arguments& arguments, Thread& thread) {
  return arguments.has(Kind::kOp) ? thread.operation(arguments) : Operation{.op = Op::kNone};
}

// `own` is what the rank sends, or else what it receives.
MPITUNE_HOT Violation check_regular(const Arguments& arguments, Thread& thread, const Shape& shape, int size,
                                    const Data& own, const Operation& operation) {
  const Buffers buffers(arguments, shape);
  if (const Violation violation = check_data(own, buffers.sends ? kSending : kReceiving)) return violation;
  if (arguments.has(Kind::kOp)) {
    if (const Violation violation = check_operation(operation, own, own.type->reductions)) return violation;
  }
  if (!buffers.sends || !buffers.receives) return {};
  const Data other = arguments.has(Kind::kOp) ? data_at(arguments.get<Word>(Kind::kRecvBuffer), own.count, own.type)
                                              : thread.data(arguments, kReceiving);
  if (const Violation violation = check_data(other, kReceiving)) return violation;
  if (!Block::of(own).matches(Block::of(other))) return {Rule::kBlocksDiffer, Kind::kRecvCount, 0, other.count};
  return check_apart(own, shape.sends_to_each ? size : 1, other, shape.receives_from_each ? size : 1);
}

// Working out again what is wrong keeps the details off the hot path.
MPITUNE_COLD void report_regular(Arguments arguments, Thread& thread, Communicator& communicator) noexcept;

// For a call within one group in which all ranks' blocks are alike.
MPITUNE_HOT Collective read_regular(const Call& call, Communicator& communicator) {
  const Arguments& arguments = call.arguments();
  const int root = arguments.peer(Kind::kRoot);
  const Shape shape = shape_of(arguments.function->role, communicator.rank, root);
  if (!shape.sends && !shape.receives) return {{arguments.function->family}};
  const Data own = call.thread().data(arguments, Buffers(arguments, shape).sends ? kSending : kReceiving);
  const Operation operation = operation_in(arguments, call.thread());
  if (check_regular(arguments, call.thread(), shape, communicator.size, own, operation)) [[unlikely]]
    report_regular(arguments, call.thread(), communicator);
  const Block block = Block::of(own);
  return {{arguments.function->family, root, operation.op, block},
          {},
          block.pattern == 0,
          shape.sends ? block.bytes * (shape.sends_to_each ? communicator.size : 1) : 0,
          shape.receives ? block.bytes * (shape.receives_from_each ? communicator.size : 1) : 0,
          own.count,
          own.type};
}

// For all the others. It reports what is wrong.
[[gnu::noinline]] Collective read_irregular(Arguments arguments, Thread& thread, Communicator& communicator) noexcept;
Routes find_routes(Arguments arguments, Thread& thread, const Communicator& communicator);

MPITUNE_HOT void record_collective_start(const Call& call, const Request& request) {
  const int made_by = request.function->persistent ? static_cast<int>(request.collective & INT32_MAX) : 0;
  call.record({0, RecordKind::kCollectiveBegun, request.function->id, journal_number(*request.communicator),
               request.send.peer, made_by, request.send.bytes, request.number});
  call.count_bytes(request.send.bytes + request.receive.bytes);
}

MPITUNE_HOT int run_collective(Call& call, const CommunicatorEntry& entry, const Collective& collective) {
  const Arguments& arguments = call.arguments();
  Communicator& communicator = *entry.object;
  const bool has_routes = has_blocks_by_rank(arguments) && !is_neighbourly(arguments.function->role);
  const Turn turn(call, communicator, collective, has_routes ? find_routes : nullptr);
  if (!arguments.has(Kind::kRequest)) {
    const int status = turn.forward(call);
    call.count_bytes(collective.sent + collective.received);
    return call.leave(status, turn.journal(), collective.sent, collective.received);
  }
  const bool begins = !arguments.function->persistent;
  Request request{0,
                  &call.thread(),
                  arguments.function,
                  arguments.caller,
                  entry.object,
                  begins,
                  new_request_number(call.thread()),
                  {collective.terms.root, 0, collective.sent},
                  {kNoPeer, 0, collective.received},
                  turn.number()};
  if (begins) record_collective_start(call, request);
  const int status = turn.forward(call);
  if (status == MPI_SUCCESS) add_returned_request(arguments, std::move(request));
  return call.leave(status);
}

MPITUNE_HOT int pass_invalid_collective(Call& call, Communicator& communicator, const Violation& violation) {
  report_collective(call.arguments(), communicator, violation);
  return call.pass_invalid({});
}

MPITUNE_HOT int handle_collective(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const CommunicatorEntry& entry = call.thread().communicator(arguments);
  if (const Violation violation = check_handle(entry.state, Kind::kComm)) return call.pass_invalid(violation);
  Communicator& communicator = *entry.object;
  if (const Violation violation = arguments.check_pointers())
    return pass_invalid_collective(call, communicator, violation);
  if (const Violation violation = check_root(arguments, communicator))
    return pass_invalid_collective(call, communicator, violation);
  const Role role = arguments.function->role;
  if (communicator.is_inter || has_blocks_by_rank(arguments) || is_neighbourly(role) || role == Role::kReduceScatter)
      [[unlikely]]
    return run_collective(call, entry, read_irregular(arguments, call.thread(), communicator));
  return run_collective(call, entry, read_regular(call, communicator));
}

}  // namespace mpitune
