// Collective calls.
#pragma once

#include "pmpi/binding/call.h"
#include "pmpi/binding/shadow.h"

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

// Numbers the call, adds it to the balance, and enters it. If the MPI refuses the call, it is taken back.
class Turn {
 public:
  MPITUNE_HOT Turn(Call& call, Communicator& communicator, const Collective& collective, RouteFinder routes = nullptr)
      : communicator_(communicator), number_(communicator.collectives.get() + 1) {
    communicator.collectives.set(number_);
    if (!communicator.vague && !communicator.is_inter) {
      shares_ = Shares::of(collective.terms, number_, communicator.rank, communicator.size);
      shares_ = {shares_.shape + collective.own_blocks.shape, shares_.types + collective.own_blocks.types};
      communicator.balance.shape += shares_.shape;
      communicator.balance.types += shares_.types;
      communicator.balance.untyped |= collective.untyped;
    }
    call.enter(journal_number(communicator), collective.terms.root, collective.terms.brief(),
               communicator.vague ? 0 : number_);
    if (communicator.shadow) [[unlikely]] {
      compare_collectives(call.arguments(), communicator,
                          {&call.function(), call.arguments().caller, number_, collective.terms, collective.count,
                           collective.type->name},
                          routes);
    }
  }

  [[nodiscard]] MPITUNE_HOT int forward(Call& call) const {
    const int status = call.forward();
    if (status != MPI_SUCCESS) [[unlikely]] {
      communicator_.collectives.set(number_ - 1);
      communicator_.balance.shape -= shares_.shape;
      communicator_.balance.types -= shares_.types;
    }
    return status;
  }
  [[nodiscard]] uint64_t number() const { return number_; }

 private:
  Communicator& communicator_;
  uint64_t number_;
  Shares shares_;
};

MPITUNE_HOT bool has_blocks_by_rank(const Arguments& arguments) {
  return arguments.has(Kind::kSendCounts) || arguments.has(Kind::kRecvCounts);
}

MPITUNE_HOT Broken check_root(const Arguments& arguments, const Communicator& communicator) {
  const int root = arguments.peer(Kind::kRoot);
  if (!arguments.has(Kind::kRoot) || (root >= 0 && root < communicator.peers)) return {};
  if (communicator.is_inter && (root == kRootHere || root == kNoPeer)) return {};
  return {Law::kRank, Kind::kRoot, communicator.peers - 1, arguments.get<int>(Kind::kRoot)};
}

// For a call within one group in which all ranks' blocks are alike.
MPITUNE_HOT Collective read_regular(const Call& call, const Communicator& communicator) {
  const Arguments& arguments = call.arguments();
  Collective collective{{arguments.function->family, arguments.peer(Kind::kRoot)}};
  const Shape shape = shape_of(arguments.function->role, communicator.rank, collective.terms.root);
  if (!shape.sends && !shape.receives) return collective;
  const bool sends =
      shape.sends && !(shape.send_may_be_in_place && arguments.get<void*>(Kind::kSendBuffer) == MPI_IN_PLACE);
  const bool receives =
      !sends ||
      (shape.receives && !(shape.recv_may_be_in_place && arguments.get<void*>(Kind::kRecvBuffer) == MPI_IN_PLACE));
  const Data own = sends ? call.thread().data(arguments, kSending) : call.thread().data(arguments, kReceiving);
  const uint64_t sent_blocks = shape.sends_to_each ? communicator.size : 1;
  const uint64_t received_blocks = shape.receives_from_each ? communicator.size : 1;
  Broken broken = sends ? check_data(own, kSending) : check_data(own, kReceiving);
  if (!broken && sends && receives) {
    const Data other = call.thread().data(arguments, kReceiving);
    broken = check_data(other, kReceiving);
    if (!broken && !arguments.has(Kind::kOp) && !Block::of(own).matches(Block::of(other)))
      broken = {Law::kBlocksDiffer, Kind::kRecvCount, 0, other.count};
    if (!broken) broken = check_apart(own, sent_blocks, other, received_blocks);
  }
  if (arguments.has(Kind::kOp)) {
    const Operation& operation = call.thread().operation(arguments);
    collective.terms.op = operation.op;
    if (!broken) broken = check_operation(operation, own, own.type->reductions);
  }
  call.check(broken);
  collective.terms.block = Block::of(own);
  collective.untyped = collective.terms.block.pattern == 0;
  collective.sent = shape.sends ? own.bytes() * sent_blocks : 0;
  collective.received = shape.receives ? own.bytes() * received_blocks : 0;
  collective.count = own.count;
  collective.type = own.type;
  return collective;
}

// For all the others. It reports what is wrong.
[[gnu::noinline]] Collective read_irregular(Arguments arguments, Thread& thread,
                                            const Communicator& communicator) noexcept;
Routes find_routes(Arguments arguments, Thread& thread, const Communicator& communicator);

MPITUNE_HOT void record_collective_start(const Call& call, const Request& request) {
  call.note({0, RecordKind::kCollectiveBegun, request.function->id, journal_number(*request.communicator),
             request.send.peer, 0, request.send.bytes, request.number});
  call.count_bytes(request.send.bytes + request.receive.bytes);
}

MPITUNE_HOT int handle_collective(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const CommunicatorEntry& entry = call.thread().communicator(arguments);
  Broken broken = check_handle(entry.state, Kind::kComm);
  if (!broken) broken = arguments.check_pointers();
  if (!broken) broken = check_root(arguments, *entry.object);
  if (broken) return call.pass_broken(broken);
  Communicator& communicator = *entry.object;
  const Role role = arguments.function->role;
  const bool regular =
      !communicator.is_inter && !has_blocks_by_rank(arguments) && !is_neighbourly(role) && role != Role::kReduceScatter;
  const Collective collective =
      regular ? read_regular(call, communicator) : read_irregular(arguments, call.thread(), communicator);
  const Turn turn(call, communicator, collective,
                  has_blocks_by_rank(arguments) && !is_neighbourly(role) ? find_routes : nullptr);
  if (!arguments.has(Kind::kRequest)) {
    const int status = turn.forward(call);
    call.count_bytes(collective.sent + collective.received);
    return call.leave(status, journal_number(communicator), collective.sent, collective.received);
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
                  begins ? turn.number() : 0};
  if (begins) record_collective_start(call, request);
  const int status = turn.forward(call);
  if (status == MPI_SUCCESS) {
    request.handle = word_of(*arguments.get<MPI_Request*>(Kind::kRequest));
    add_request(std::move(request));
  }
  return call.leave(status);
}

}  // namespace mpitune
