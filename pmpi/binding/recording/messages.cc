#include "pmpi/binding/recording/messages.h"

#include "common/text.h"

namespace mpitune {
namespace {

// For a send that was cancelled.
void uncount_send(const Call& call, const Communicator& communicator, const MessageInfo& send) {
  if (PeerTally* const tally = tally_of(call, communicator, send.peer)) {
    tally->sent.add(UINT64_MAX);
    tally->sent_envelopes.add(-envelope_of(communicator.id, send.tag));
    tally->sent_bytes.add(-send.bytes);
  }
}

}  // namespace

MessageInfo record_transfer_end(const Call& call, const Request& request, const MPI_Status& status, int error) {
  Communicator& communicator = *request.communicator;
  const uint32_t number = journal_number(communicator);
  // MPICH leaves the status of an MPI_Isendrecv empty.
  const bool both = request.function->has(Kind::kDest) && request.function->has(Kind::kSource);
  const bool cancelled = !both && error == MPI_SUCCESS && was_cancelled(status);
  if (request.send) {
    call.record(cancelled ? RecordKind::kCancelled : RecordKind::kSendDone, number, kNoPeer, 0, 0, request.number);
    if (cancelled) uncount_send(call, communicator, request.send);
    call.depends_on(WaitKind::kLateReceiver, communicator, request.send.peer, request.send.bytes);
  }
  if (!request.receive) return {};
  const MessageInfo arrived = both ? request.receive : message_in(status);
  if (cancelled) {
    call.record(RecordKind::kCancelled, number, kNoPeer, 0, 0, request.number + 1);
  } else if (error != MPI_SUCCESS || arrived.peer < 0 || arrived.tag < 0) {
    call.record(RecordKind::kAbandoned, number, kNoPeer, 0, 0, request.number + 1);
    lose_track();
  } else {
    record_arrival(call, communicator, arrived, request.number + 1);
  }
  return cancelled ? MessageInfo() : arrived;
}

void record_request_end(const Call& call, const Request& request) {
  const uint32_t number = journal_number(*request.communicator);
  if (is_collective(request.function->role)) {
    call.record({0, RecordKind::kCollectiveDone, request.function->id, number, request.send.peer, 0,
                 request.receive.bytes, request.number});
    depend_on_collective(call, request.function->role, *request.communicator, request.send.peer,
                         request.send.bytes + request.receive.bytes);
  } else if (request.function->role == Role::kWindowAccess) {
    call.record(RecordKind::kAccessDone, number, request.send.peer, static_cast<int>(request.collective), 0,
                request.number);
  }
}

}  // namespace mpitune
