#include "pmpi/binding/checking/call_buffers.h"

#include "pmpi/checks/rules.h"

namespace mpitune {
namespace {

// `side` has the count and the type.
CallBuffer buffer_for(const Arguments& arguments, Thread& thread, Kind argument, const Side& side, bool is_written,
                      int blocks = 1) {
  if (!arguments.has(argument) || !arguments.has(side.type) || arguments.has(side.counts)) return {};
  const Data data = thread.data(arguments, side);
  const Word first = arguments.get<Word>(argument);
  if (data.count <= 0 || data.count > INT32_MAX || first == 0 || first == word_of(MPI_IN_PLACE) ||
      !is_dense(*data.type))
    return {};
  return {argument, first, static_cast<uint64_t>(data.count) * blocks, data.type, is_written};
}

CallBuffers buffers_of_transfer(const Arguments& arguments, Thread& thread) {
  // A partitioned one has a count for each partition, and its buffer is filled while it is active.
  if (arguments.is(id::MPI_Psend_init) || arguments.is(id::MPI_Precv_init)) return {};
  CallBuffers buffers;
  if (arguments.peer(Kind::kSource) != kNoPeer)
    buffers[1] = buffer_for(arguments, thread, Kind::kRecvBuffer, kReceiving, true);
  if (arguments.peer(Kind::kDest) != kNoPeer)
    buffers[0] = buffer_for(arguments, thread, Kind::kSendBuffer, kSending, false);
  if (buffers[0].first == buffers[1].first) buffers[0] = {};
  return buffers;
}

CallBuffers buffers_of_collective(const Arguments& arguments, Thread& thread) {
  const Role role = arguments.function->role;
  const CommunicatorEntry& entry = thread.communicator(arguments);
  if (!entry.object || entry.object->is_inter || is_neighbourly(role) || role == Role::kReduceScatter) return {};
  const Communicator& on = *entry.object;
  const DataFlow flow = data_flow_of(role, on.rank, arguments.peer(Kind::kRoot));
  CallBuffers buffers;
  if (flow.sends && arguments.get<void*>(Kind::kSendBuffer) != MPI_IN_PLACE)
    buffers[0] = buffer_for(arguments, thread, Kind::kSendBuffer, kSending, false, flow.sends_to_each ? on.size : 1);
  if (flow.receives && arguments.get<void*>(Kind::kRecvBuffer) != MPI_IN_PLACE &&
      (role != Role::kExscan || on.rank != 0))
    buffers[1] =
        buffer_for(arguments, thread, Kind::kRecvBuffer, kReceiving, true, flow.receives_from_each ? on.size : 1);
  return buffers;
}

CallBuffers buffers_of_access(const Arguments& arguments, Thread& thread) {
  if (arguments.peer(Kind::kTarget) == kNoPeer) return {};
  const bool gets = arguments.is(id::MPI_Get) || arguments.is(id::MPI_Rget);
  const bool has_origin = !arguments.has(Kind::kOp) || thread.operation(arguments).op != Op::kNoOp;
  return {has_origin ? buffer_for(arguments, thread, Kind::kSendBuffer, kSending, gets) : CallBuffer(),
          buffer_for(arguments, thread, Kind::kRecvBuffer, kReceiving, true)};
}

}  // namespace

CallBuffers buffers_of(const Arguments& arguments, Thread& thread) {
  const Role role = arguments.function->role;
  if (role == Role::kPointToPoint) return buffers_of_transfer(arguments, thread);
  if (role == Role::kWindowAccess) return buffers_of_access(arguments, thread);
  return is_collective(role) ? buffers_of_collective(arguments, thread) : CallBuffers();
}

}  // namespace mpitune
