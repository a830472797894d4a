// Reads and checks the arguments of sends, receives, probes and completions. It sends nothing, and changes no argument.
#pragma once

#include "pmpi/binding/call.h"
#include "pmpi/binding/checking/compare_messages.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/state/requests.h"

namespace mpitune {

MPITUNE_HOT Violation check_status(const Arguments& arguments) {
  const bool is_null =
      arguments.has(Kind::kStatus) && arguments.get<Word>(Kind::kStatus) == 0 && word_of(MPI_STATUS_IGNORE) != 0;
  return is_null ? Violation{Rule::kNullPointer, Kind::kStatus} : Violation();
}

// A violation here means that the message cannot be recorded.
MPITUNE_HOT Violation read_envelope(const Arguments& arguments, const Communicator& communicator, const Side& side,
                                    MessageInfo& message) {
  if (!arguments.has(side.peer)) return {};
  message = {arguments.peer(side.peer), neutral_tag(arguments.get<int>(side.tag))};
  if (const Violation violation =
          check_peer(message.peer, arguments.get<int>(side.peer), communicator.peers, side.peer))
    return violation;
  return message ? check_tag(message.tag, arguments.get<int>(side.tag), check_options.highest_tag, side.tag)
                 : Violation();
}

MPITUNE_HOT Violation read_envelopes(const Arguments& arguments, const CommunicatorEntry& entry, MessageInfo& send,
                                     MessageInfo& receive) {
  if (const Violation violation = check_handle(entry.state, Kind::kComm)) return violation;
  if (const Violation violation = arguments.check_pointers()) return violation;
  if (const Violation violation = check_status(arguments)) return violation;
  if (const Violation violation = read_envelope(arguments, *entry.object, kSending, send)) return violation;
  return read_envelope(arguments, *entry.object, kReceiving, receive);
}

MPITUNE_HOT void read_payload(const Call& call, Communicator& communicator, const Side& side, MessageInfo& message) {
  if (!call.arguments().has(side.peer) || !message) return;
  const Data data = call.thread().data(call.arguments(), side);
  message.bytes = data.bytes();
  if (call.check(check_data(data, side))) stop_comparing_messages(communicator);  // the MPI may refuse it
}

// Reports what is wrong with the buffers, counts and types, and fills in the sizes of both messages.
MPITUNE_HOT void read_payloads(const Call& call, Communicator& communicator, MessageInfo& send, MessageInfo& receive) {
  const Arguments& arguments = call.arguments();
  read_payload(call, communicator, kSending, send);
  read_payload(call, communicator, kReceiving, receive);
  if ((arguments.is(id::MPI_Sendrecv) || arguments.is(id::MPI_Isendrecv)) && send && receive)
    call.check(
        check_no_overlap(call.thread().data(arguments, kSending), 1, call.thread().data(arguments, kReceiving), 1));
}

inline Violation check_matched_receive(const Arguments& arguments) {
  if (const Violation violation = arguments.check_pointers()) return violation;
  if (const Violation violation = check_status(arguments)) return violation;
  const bool is_null = *arguments.get<MPI_Message*>(Kind::kMessage) == MPI_MESSAGE_NULL;
  return is_null ? check_handle(HandleState::kNull, Kind::kMessage) : Violation();
}

MPITUNE_HOT int request_count(const Arguments& arguments) {
  return arguments.has(Kind::kSendCount) ? arguments.get<int>(Kind::kSendCount) : 1;
}

MPITUNE_HOT Violation check_requests(const Arguments& arguments, int count) {
  if (count < 0) return {Rule::kNegative, Kind::kSendCount, 0, count};
  if (const Violation violation = arguments.check_pointers()) return violation;
  if (count == 0) return {};
  if (arguments.get<Word>(Kind::kRequest) == 0) return {Rule::kNullPointer, Kind::kRequest};
  if (arguments.has(Kind::kIndex) && arguments.get<Word>(Kind::kIndex) == 0) return {Rule::kNullPointer, Kind::kIndex};
  return check_status(arguments);
}

// For a wait or a test, which takes MPI_REQUEST_NULL but not a handle that is all zeros.
MPITUNE_HOT Violation check_completion(const Arguments& arguments, int count) {
  if (const Violation violation = check_requests(arguments, count)) return violation;
  const bool is_zero = count == 1 && *arguments.get<MPI_Request*>(Kind::kRequest) == MPI_Request{};
  return is_zero ? check_handle(HandleState::kGarbage, Kind::kRequest) : Violation();
}

inline Violation check_one_request(const Arguments& arguments) {
  if (const Violation violation = arguments.check_pointers()) return violation;
  return check_handle(apparent_state(*arguments.get<MPI_Request*>(Kind::kRequest), MPI_REQUEST_NULL), Kind::kRequest);
}

MPITUNE_HOT Violation check_startable(const Request& request) {
  if (!request.function->persistent) return {Rule::kNotPersistent, Kind::kRequest};
  return request.active ? Violation{Rule::kActive, Kind::kRequest} : Violation();
}

}  // namespace mpitune
