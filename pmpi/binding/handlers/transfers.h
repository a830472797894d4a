// The handlers of sends, receives and probes. The common ones are inlined into their wrappers.
#pragma once

#include <optional>

#include "pmpi/binding/checking/compare_messages.h"
#include "pmpi/binding/checking/point_to_point.h"
#include "pmpi/binding/recording/communicators.h"
#include "pmpi/binding/recording/messages.h"
#include "pmpi/binding/state/requests.h"

namespace mpitune {

// The source and size of a message are known only from its status.
MPITUNE_HOT MPI_Status* status_for(const Arguments& arguments, MPI_Status& own) {
  if (arguments.get<MPI_Status*>(Kind::kStatus) == MPI_STATUS_IGNORE) arguments.set(Kind::kStatus, &own);
  return arguments.get<MPI_Status*>(Kind::kStatus);
}

// A message that the MPI refuses has been described to its receiver already, so comparing must stop.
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
    if (request.payload) begin_comparing_request(request);
  }
  const int status = forward_transfer(call, *request.communicator);
  const bool is_compared = request.payload != nullptr;
  if (status == MPI_SUCCESS) add_returned_request(call.arguments(), std::move(request));
  if (is_compared) after_posting_receives();
  return call.leave(status);
}

MPITUNE_HOT int handle_transfer(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const CommunicatorEntry& entry = call.thread().communicator(arguments);
  MessageInfo send;
  MessageInfo receive;
  if (const Violation violation = read_envelopes(arguments, entry, send, receive)) return call.pass_invalid(violation);
  Communicator& communicator = *entry.object;
  read_payloads(call, communicator, send, receive);
  const bool compares = communicator.comparison != nullptr;
  if (arguments.has(Kind::kRequest)) {
    return post_transfer(call, {0, &call.thread(), arguments.function, arguments.caller, entry.object, false, 0, send,
                                receive, 0, compares ? make_payload(arguments, communicator) : nullptr});
  }
  call.enter(journal_number(communicator), receive.peer, receive.tag);
  if (send) record_send(call, communicator, send, 0);
  if (compares && send) describe_message(arguments, communicator, send.peer, send.tag);
  if (!arguments.has(Kind::kStatus)) return call.leave(forward_transfer(call, communicator));
  std::optional<Contents> expected;
  if (compares && receive) expected = expected_contents(arguments);
  MPI_Status own;
  const MPI_Status* const arrived = status_for(arguments, own);
  const int status = call.forward();
  if (receive && status == MPI_SUCCESS) record_arrival(call, communicator, message_in(*arrived), 0);
  if (expected) check_received(arguments, communicator, *expected, *arrived, status);
  return call.leave(status);
}

// Enters the message that a matched probe has found into the table of requests, and returns its number there.
[[gnu::noinline]] uint64_t track_matched_message(Arguments arguments, Thread& thread, Communicator& communicator,
                                                 const MessageInfo& found) noexcept;

MPITUNE_HOT int handle_probe(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const CommunicatorEntry& entry = call.thread().communicator(arguments);
  MessageInfo none;
  MessageInfo wanted;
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
    if (wanted) call.depends_on(WaitKind::kLateSender, communicator, wanted.peer, 0);
    status = call.forward();
  }
  if (!status) return MPI_SUCCESS;
  if (found != nullptr && *status == MPI_SUCCESS && wanted) {
    const MessageInfo message = message_in(*found);
    record_match(call, number, message, track_matched_message(arguments, call.thread(), communicator, message));
  }
  return call.leave(*status);
}

int handle_matched_receive(Arguments arguments);
int handle_start(Arguments arguments);

}  // namespace mpitune
