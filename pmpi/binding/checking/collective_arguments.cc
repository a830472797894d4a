#include "pmpi/binding/checking/collective_arguments.h"

#include <vector>

namespace mpitune {
namespace {

// One side's arguments, as a row of blocks.
class Blocks {
 public:
  // `each` is the number of ranks that have a block of their own here, or -1 if there is one block for all.
  Blocks(const Arguments& arguments, Thread& thread, const Side& side, int each, int rank)
      : arguments_(arguments), thread_(thread), side_(side), each_(each), rank_(rank) {}

  [[nodiscard]] Data at(int peer) const {
    const int index = each_ >= 0 ? peer : rank_;
    const int64_t count =
        arguments_.has(side_.counts) ? arguments_.count(side_.counts, index) : arguments_.count(side_.count);
    return thread_.data(arguments_, side_, count,
                        arguments_.has(side_.types) ? arguments_.get<const MPI_Datatype*>(side_.types)[index]
                                                    : arguments_.get<MPI_Datatype>(side_.type));
  }
  [[nodiscard]] Violation check_arrays() const {
    for (const Kind kind : {side_.counts, side_.types}) {
      if (each_ != 0 && arguments_.has(kind) && arguments_.get<Word>(kind) == 0) return {Rule::kNullPointer, kind};
    }
    return {};
  }
  // Adds up the bytes, and keeps the first fault.
  uint64_t check_all(Violation& first) const {
    uint64_t bytes = 0;
    for (int peer = 0; peer < std::abs(each_); ++peer) {
      Data data = at(peer);
      bytes += data.bytes();
      // With a displacement for each rank, a null buffer may be MPI_BOTTOM.
      if (arguments_.has(side_.types) && data.kind == BufferKind::kNull) data.kind = BufferKind::kOrdinary;
      if (Violation violation = check_data(data, side_); violation && !first)
        first = name_item(violation, each_ >= 0 ? peer : rank_);
    }
    return bytes;
  }

 private:
  [[nodiscard]] Violation name_item(Violation violation, int index) const {
    const Kind array = violation.argument == side_.count  ? side_.counts
                       : violation.argument == side_.type ? side_.types
                                                          : Kind::kNone;
    return arguments_.has(array) ? Violation{violation.rule, array, index + 1, violation.value} : violation;
  }

  const Arguments& arguments_;
  Thread& thread_;
  Side side_;
  int each_;
  int rank_;
};

struct Layout {
  DataFlow flow;
  Blocks out;
  Blocks in;
};

Layout layout_of(const Arguments& arguments, Thread& thread, const Communicator& communicator) {
  const Role role = arguments.function->role;
  const int root = arguments.peer(Kind::kRoot);
  DataFlow flow =
      communicator.is_inter ? data_flow_between_groups(role, root) : data_flow_of(role, communicator.rank, root);
  const bool send_in_place = flow.send_may_be_in_place && arguments.get<void*>(Kind::kSendBuffer) == MPI_IN_PLACE;
  const bool recv_in_place = flow.recv_may_be_in_place && arguments.get<void*>(Kind::kRecvBuffer) == MPI_IN_PLACE;
  Side sending = send_in_place ? kReceiving : kSending;
  int destinations = flow.sends_to_each ? communicator.peers : -1;
  int sources = flow.receives_from_each ? communicator.peers : -1;
  if (role == Role::kReduceScatter) {
    sending = kReceiving;
    sending.buffer = send_in_place ? Kind::kRecvBuffer : Kind::kSendBuffer;
    destinations = communicator.size;
  }
  if (is_neighbourly(role)) {
    destinations = flow.sends_to_each || communicator.destinations == 0 ? communicator.destinations : -1;
    sources = communicator.sources;
  }
  return {flow,
          {arguments, thread, sending, flow.sends ? destinations : 0, communicator.rank},
          {arguments, thread, recv_in_place ? kSending : kReceiving, flow.receives ? sources : 0, communicator.rank}};
}

template <class Visit>
void for_each_route(const Arguments& arguments, const Layout& layout, int size, Visit visit) {
  const int root = arguments.peer(Kind::kRoot);
  const Role role = arguments.function->role;
  for (int peer = 0; peer < size; ++peer) {
    if (layout.flow.sends && (role != Role::kGather || peer == root)) visit(true, peer, Block::of(layout.out.at(peer)));
    if (layout.flow.receives && (role != Role::kScatter || peer == root))
      visit(false, peer, Block::of(layout.in.at(peer)));
  }
}

Violation check_arrays_of(const Arguments& arguments, const Layout& layout, const Communicator& communicator) {
  if (is_neighbourly(arguments.function->role) && communicator.sources < 0) return {Rule::kNoTopology, Kind::kComm};
  const Violation violation = layout.out.check_arrays();
  return violation ? violation : layout.in.check_arrays();
}

}  // namespace

void report_collective(Arguments arguments, Communicator& communicator, Violation violation) noexcept {
  report(arguments, violation);
  stop_comparing_collectives(communicator);
}

void report_regular(Arguments arguments, Thread& thread, Communicator& communicator) noexcept {
  const DataFlow flow = data_flow_of(arguments.function->role, communicator.rank, arguments.peer(Kind::kRoot));
  const Data own = thread.data(arguments, Buffers(arguments, flow).sends ? kSending : kReceiving);
  const Violation violation =
      check_regular(arguments, thread, flow, communicator.size, own, operation_in(arguments, thread));
  if (violation.rule != Rule::kBlocksDiffer) return report_collective(arguments, communicator, violation);
  or_nothing([&] { report_misuse(arguments, describe_block_mismatch(own, thread.data(arguments, kReceiving))); });
  stop_comparing_collectives(communicator);
}

Collective read_irregular(Arguments arguments, Thread& thread, Communicator& communicator) noexcept {
  Collective collective{{arguments.function->family, arguments.peer(Kind::kRoot)}};
  const Layout layout = layout_of(arguments, thread, communicator);
  Violation violation = check_arrays_of(arguments, layout, communicator);
  if (violation) {
    report_collective(arguments, communicator, violation);
    return collective;
  }
  collective.sent = layout.out.check_all(violation);
  collective.received = layout.in.check_all(violation);
  if (arguments.has(Kind::kOp) && layout.flow.receives) {
    const Data own = layout.in.at(0);
    collective.common.op = thread.operation(arguments).op;
    if (!violation) violation = check_operation(thread.operation(arguments), own, own.type->reductions);
  }
  if (violation) report_collective(arguments, communicator, violation);
  if (communicator.is_inter || !communicator.is_balanced || is_neighbourly(arguments.function->role)) return collective;
  if (!has_blocks_by_rank(arguments)) {
    collective.common.block = Block::of(layout.in.at(0));
    collective.untyped = collective.common.block.pattern == 0;
    return collective;
  }
  const uint64_t number = communicator.collectives.get() + 1;
  for_each_route(arguments, layout, communicator.size, [&](bool sends, int peer, const Block& block) {
    collective.own_blocks.add(block, number, sends ? communicator.rank : peer, sends ? peer : communicator.rank, sends);
    collective.untyped |= block.pattern == 0;
  });
  return collective;
}

Routes find_routes(Arguments arguments, Thread& thread, const Communicator& communicator) {
  Routes routes{std::vector<Block>(communicator.size), std::vector<Block>(communicator.size)};
  const Layout layout = layout_of(arguments, thread, communicator);
  if (check_arrays_of(arguments, layout, communicator)) return routes;
  for_each_route(arguments, layout, communicator.size,
                 [&](bool sends, int peer, const Block& block) { (sends ? routes.out : routes.in)[peer] = block; });
  return routes;
}

}  // namespace mpitune
