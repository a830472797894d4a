// The records of messages and requests, and the totals for each peer. All need a Call that has been entered.
#pragma once

#include "pmpi/binding/recording/communicators.h"
#include "pmpi/binding/state/requests.h"
#include "pmpi/checks/digest.h"

namespace mpitune {

MPITUNE_HOT PeerTally* tally_of(const Call& call, const Communicator& communicator, int peer) {
  if (communicator.world_ranks == nullptr || peer < 0 || peer >= communicator.peers) return nullptr;
  const auto world_rank = static_cast<size_t>(communicator.world_ranks[peer]);
  if (world_rank < call.event_buffer().peers().size()) return &call.event_buffer().peers()[world_rank];
  lose_track();
  return nullptr;
}

MPITUNE_HOT void record_send(const Call& call, Communicator& communicator, const MessageInfo& send, uint64_t request) {
  call.record(RecordKind::kSend, journal_number(communicator), send.peer, send.tag, send.bytes, request);
  call.count_bytes(send.bytes);
  call.event_buffer().count_size(send.bytes);
  call.depends_on(WaitKind::kLateReceiver, communicator, send.peer, send.bytes);
  if (PeerTally* const tally = tally_of(call, communicator, send.peer)) {
    tally->sent.add(1);
    tally->sent_envelopes.add(envelope_of(communicator.id, send.tag));
    tally->sent_bytes.add(send.bytes);
  }
}

MPITUNE_HOT void record_arrival(const Call& call, Communicator& communicator, const MessageInfo& arrived,
                                uint64_t request) {
  call.record(RecordKind::kReceive, journal_number(communicator), arrived.peer, arrived.tag, arrived.bytes, request);
  call.count_bytes(arrived.bytes);
  call.depends_on(WaitKind::kLateSender, communicator, arrived.peer, arrived.bytes);
  if (PeerTally* const tally = tally_of(call, communicator, arrived.peer)) {
    tally->received.add(1);
    tally->received_envelopes.add(envelope_of(communicator.id, arrived.tag));
  }
}

// A root that only sends, and a rank that only contributes to a root, do not wait for the others.
MPITUNE_HOT void depend_on_collective(const Call& call, Role role, const Communicator& communicator, int root,
                                      uint64_t bytes) {
  const bool is_root = communicator.is_inter ? root == kRootHere : root == communicator.rank;
  const bool root_sends = role == Role::kBroadcast || role == Role::kScatter;
  if (communicator.size > 1 || communicator.is_inter) {
    if (!is_rooted(role) || is_root != root_sends)
      call.depends_on(WaitKind::kCollective, communicator, root_sends ? root : kAny, bytes);
  }
}

// For a point-to-point request, when it is made or started.
MPITUNE_HOT void record_start(const Call& call, Communicator& communicator, const MessageInfo& send,
                              const MessageInfo& receive, uint64_t request) {
  if (send) record_send(call, communicator, send, request);
  if (receive)
    call.record(RecordKind::kReceivePosted, journal_number(communicator), receive.peer, receive.tag, 0, request + 1);
}

MPITUNE_HOT void record_collective_start(const Call& call, const Request& request) {
  const int made_by = request.function->persistent ? static_cast<int>(request.collective & INT32_MAX) : 0;
  call.record({0, RecordKind::kCollectiveBegun, request.function->id, journal_number(*request.communicator),
               request.send.peer, made_by, request.send.bytes, request.number});
  call.count_bytes(request.send.bytes + request.receive.bytes);
}

// A matched probe takes the message, so the probe is its place in the order of receives.
MPITUNE_HOT void record_match(const Call& call, uint32_t communicator, const MessageInfo& message, uint64_t request) {
  call.record(RecordKind::kReceivePosted, communicator, message.peer, message.tag, 0, request + 1);
}

// For a send that was cancelled.
MPITUNE_HOT void uncount_send(const Call& call, const Communicator& communicator, const MessageInfo& send) {
  if (PeerTally* const tally = tally_of(call, communicator, send.peer)) {
    tally->sent.add(UINT64_MAX);
    tally->sent_envelopes.add(-envelope_of(communicator.id, send.tag));
    tally->sent_bytes.add(-send.bytes);
  }
}

// For a point-to-point request that has ended with `error`. Returns the message that it has received, if any.
MPITUNE_HOT MessageInfo record_transfer_end(const Call& call, const Request& request, const MPI_Status& status,
                                            int error) {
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

// For a request of any other kind.
MPITUNE_HOT void record_request_end(const Call& call, const Request& request) {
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
