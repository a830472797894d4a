// Point-to-point calls.
#pragma once

#include "pmpi/binding/call.h"
#include "pmpi/binding/checking/message_checks.h"

namespace mpitune {

MPITUNE_HOT PeerTally* tally_of(const Call& call, const Communicator& communicator, int peer) {
  if (communicator.world_ranks == nullptr || peer < 0 || peer >= communicator.peers) return nullptr;
  const auto world_rank = static_cast<size_t>(communicator.world_ranks[peer]);
  if (world_rank < call.event_buffer().peers().size()) return &call.event_buffer().peers()[world_rank];
  lose_track();
  return nullptr;
}

MPITUNE_HOT void record_send(const Call& call, Communicator& communicator, const Half& send, uint64_t request) {
  call.record(RecordKind::kSend, journal_number(communicator), send.peer, send.tag, send.bytes, request);
  call.count_bytes(send.bytes);
  call.event_buffer().count_size(send.bytes);
  if (PeerTally* const tally = tally_of(call, communicator, send.peer)) {
    tally->sent.add(1);
    tally->sent_envelopes.add(envelope_of(communicator.id, send.tag));
    tally->sent_bytes.add(send.bytes);
  }
}

// For a send that was cancelled.
inline void uncount_send(const Call& call, const Communicator& communicator, const Half& send) {
  if (PeerTally* const tally = tally_of(call, communicator, send.peer)) {
    tally->sent.add(UINT64_MAX);
    tally->sent_envelopes.add(-envelope_of(communicator.id, send.tag));
    tally->sent_bytes.add(-send.bytes);
  }
}

MPITUNE_HOT void record_arrival(const Call& call, Communicator& communicator, const Half& arrived, uint64_t request) {
  call.record(RecordKind::kReceive, journal_number(communicator), arrived.peer, arrived.tag, arrived.bytes, request);
  call.count_bytes(arrived.bytes);
  if (PeerTally* const tally = tally_of(call, communicator, arrived.peer)) {
    tally->received.add(1);
    tally->received_envelopes.add(envelope_of(communicator.id, arrived.tag));
  }
}

MPITUNE_HOT Half half_in(const MPI_Status& status) {
  return {neutral_peer(status.MPI_SOURCE), status.MPI_TAG, bytes_in(status)};
}

// The source and size of a message are known only from its status.
MPITUNE_HOT MPI_Status* status_for(const Arguments& arguments, MPI_Status& own) {
  if (arguments.get<MPI_Status*>(Kind::kStatus) == MPI_STATUS_IGNORE) arguments.set(Kind::kStatus, &own);
  return arguments.get<MPI_Status*>(Kind::kStatus);
}

MPITUNE_HOT Violation check_status(const Arguments& arguments) {
  const bool is_null =
      arguments.has(Kind::kStatus) && arguments.get<Word>(Kind::kStatus) == 0 && word_of(MPI_STATUS_IGNORE) != 0;
  return is_null ? Violation{Rule::kNullPointer, Kind::kStatus} : Violation();
}

// Returns what keeps the call from being followed at all.
MPITUNE_HOT Violation read_envelope(const Arguments& arguments, const Communicator& communicator, const Side& side,
                                    Half& half) {
  if (!arguments.has(side.peer)) return {};
  half = {arguments.peer(side.peer), arguments.get<int>(side.tag)};
  if (const Violation violation = check_peer(half.peer, arguments.get<int>(side.peer), communicator.peers, side.peer))
    return violation;
  return half ? check_tag(half.tag, watch.highest_tag, side.tag) : Violation();
}

MPITUNE_HOT Violation read_envelopes(const Arguments& arguments, const CommunicatorEntry& entry, Half& send,
                                     Half& receive) {
  if (const Violation violation = check_handle(entry.state, Kind::kComm)) return violation;
  if (const Violation violation = arguments.check_pointers()) return violation;
  if (const Violation violation = check_status(arguments)) return violation;
  if (const Violation violation = read_envelope(arguments, *entry.object, kSending, send)) return violation;
  return read_envelope(arguments, *entry.object, kReceiving, receive);
}

MPITUNE_HOT void read_payload(const Call& call, Communicator& communicator, const Side& side, Half& half) {
  if (!call.arguments().has(side.peer) || !half) return;
  const Data data = call.thread().data(call.arguments(), side);
  half.bytes = data.bytes();
  if (call.check(check_data(data, side))) stop_comparing_messages(communicator);  // the MPI may refuse it
}

// Its records, when it is made or started.
MPITUNE_HOT void record_start(const Call& call, const Request& request) {
  if (request.send) record_send(call, *request.communicator, request.send, request.number);
  if (request.receive)
    call.record(RecordKind::kReceivePosted, journal_number(*request.communicator), request.receive.peer,
                request.receive.tag, 0, request.number + 1);
}

// For a call whose message has been described, or whose receive queued, in `strict`.
MPITUNE_HOT int forward_transfer(Call& call, Communicator& communicator) {
  const int status = call.forward();
  if (status != MPI_SUCCESS) [[unlikely]]
    stop_comparing_messages(communicator);
  return status;
}

MPITUNE_HOT int post_transfer(Call& call, Request request) {
  call.enter();
  request.active = !call.function().persistent;
  if (request.active) {
    request.number = new_request_number(call.thread());
    record_start(call, request);
    if (request.payload) begin_checked(request);
  }
  const int status = forward_transfer(call, *request.communicator);
  if (status == MPI_SUCCESS) add_returned_request(call.arguments(), std::move(request));
  return call.leave(status);
}

MPITUNE_HOT int handle_transfer(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const CommunicatorEntry& entry = call.thread().communicator(arguments);
  Half send;
  Half receive;
  if (const Violation violation = read_envelopes(arguments, entry, send, receive)) return call.pass_invalid(violation);
  Communicator& communicator = *entry.object;
  read_payload(call, communicator, kSending, send);
  read_payload(call, communicator, kReceiving, receive);
  if ((arguments.is(id::MPI_Sendrecv) || arguments.is(id::MPI_Isendrecv)) && send && receive)
    call.check(check_apart(call.thread().data(arguments, kSending), 1, call.thread().data(arguments, kReceiving), 1));
  const bool compares = communicator.comparison != nullptr;
  if (arguments.has(Kind::kRequest)) {
    return post_transfer(call, {0, &call.thread(), arguments.function, arguments.caller, entry.object, false, 0, send,
                                receive, 0, compares ? make_payload(arguments, communicator) : nullptr});
  }
  call.enter(journal_number(communicator), receive.peer, receive.tag);
  if (send) record_send(call, communicator, send, 0);
  if (compares && send) describe_message(arguments, communicator, send.peer, send.tag);
  if (!arguments.has(Kind::kStatus)) return call.leave(forward_transfer(call, communicator));
  std::optional<Contents> room;
  if (compares && receive) room = expected_contents(arguments);
  MPI_Status own;
  const MPI_Status* const arrived = status_for(arguments, own);
  const int status = call.forward();
  if (receive && status == MPI_SUCCESS) record_arrival(call, communicator, half_in(*arrived), 0);
  if (room) check_received(arguments, communicator, *room, *arrived, status);
  return call.leave(status);
}

[[gnu::noinline]] uint64_t note_matched(Arguments arguments, Thread& thread, Communicator& communicator,
                                        const Half& found) noexcept;

MPITUNE_HOT int handle_probe(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const CommunicatorEntry& entry = call.thread().communicator(arguments);
  Half none;
  Half wanted;
  if (const Violation violation = read_envelopes(arguments, entry, none, wanted)) return call.pass_invalid(violation);
  Communicator& communicator = *entry.object;
  const uint32_t number = journal_number(communicator);
  MPI_Status own;
  const MPI_Status* const found = arguments.has(Kind::kMessage) ? status_for(arguments, own) : nullptr;
  std::optional<int> status;
  if (arguments.function->polls) {
    status = call.poll(number, wanted.peer, wanted.tag,
                       [flag = arguments.get<const int*>(Kind::kFlag)] { return *flag != 0; });
  } else {
    call.enter(number, wanted.peer, wanted.tag);
    status = call.forward();
  }
  if (!status) return MPI_SUCCESS;
  // The message is matched now, so this is its place in the order of receives.
  if (found != nullptr && *status == MPI_SUCCESS && wanted) {
    const Half message = half_in(*found);
    call.record(RecordKind::kReceivePosted, number, message.peer, message.tag, 0,
                note_matched(arguments, call.thread(), communicator, message) + 1);
  }
  return call.leave(*status);
}

int handle_matched_receive(Arguments arguments);
int handle_start(Arguments arguments);

}  // namespace mpitune
