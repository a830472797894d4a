// The handlers of sends, receives and probes. The common ones are inlined into their wrappers.
#pragma once

#include <optional>
#include <span>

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

MPITUNE_HOT int post_transfer(Call& call, const CommunicatorEntry& entry, const MessageInfo& send,
                              const MessageInfo& receive) {
  const Arguments& arguments = call.arguments();
  Communicator& communicator = *entry.object;
  RequestPointer request = spare_request(call.thread());
  if (!request) [[unlikely]] {
    stop_comparing_messages(communicator);
    return call.pass_invalid({});
  }
  const bool begins = !call.function().persistent;
  const uint64_t number = begins ? new_request_number(call.thread()) : 0;
  if (request->communicator != entry.object) request->communicator = entry.object;
  std::tie(request->owner, request->function, request->site) =
      std::tuple(&call.thread(), arguments.function, arguments.caller);
  std::tie(request->active, request->number, request->may_be_cancelled) = std::tuple(begins, number, false);
  request->send = send;
  request->receive = receive;
  if (call.is_strict() && communicator.comparison) request->payload = make_payload(arguments, communicator);
  const bool is_compared = call.is_strict() && request->payload;
  call.enter();
  if (begins) record_start(call, communicator, send, receive, number);
  if (begins && is_compared) begin_comparing_request(*request);
  if (begins && is_compared && !receive) request->payload = nullptr;  // the receiver has the description
  const int status = forward_transfer(call, communicator);
  if (status == MPI_SUCCESS) {
    request->handle = returned_request(arguments);
    add_request(std::move(request));
  }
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
  if (arguments.has(Kind::kRequest)) return post_transfer(call, entry, send, receive);
  const bool compares = call.is_strict() && communicator.comparison != nullptr;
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

MPITUNE_HOT void start_request(Call& call, Word handle) {
  Request* request = nullptr;
  Violation violation;
  {
    LockedBucket bucket(handle, call.thread());
    Request** const link = bucket.find(handle, call.thread());
    if (link == nullptr || !(*link)->is_followed()) return;
    request = *link;
    if (violation = check_startable(*request); !violation) {
      request->active = true;
      request->owner = &call.thread();
      request->number = new_request_number(call.thread());
    }
  }
  if (call.check(violation)) return;
  request->is_transfer() ? record_start(call, *request->communicator, request->send, request->receive, request->number)
                         : record_collective_start(call, *request);
  if (call.is_strict() && request->payload) begin_comparing_request(*request);
}

// Open MPI gives a persistent request a new handle if it starts one whose last message is still in the attached buffer.
[[gnu::noinline]] void follow_replaced_request(Word old_handle, Word new_handle, Thread& thread,
                                               uint64_t reuses) noexcept;

MPITUNE_HOT int handle_start(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const int count = request_count(arguments);
  if (const Violation violation = check_requests(arguments, count)) return call.pass_invalid(violation);
  const std::span requests(arguments.get<const MPI_Request*>(Kind::kRequest), count);
  SavedHandles& started = call.thread().started;
  const auto first = started.push(requests.data(), count);
  if (!first) return call.pass_invalid({});
  call.enter();
  for (const auto& handle : requests) {
    if (!call.check(check_handle(apparent_state(handle, MPI_REQUEST_NULL), Kind::kRequest)))
      start_request(call, word_of(handle));
  }
  if (call.is_strict() && check_options.compares_calls) after_posting_receives();
  const uint64_t reuses = reuses_so_far();
  const int status = call.forward();
  for (size_t index = 0; index < requests.size(); ++index) {
    if (started[*first + index] != word_of(requests[index])) [[unlikely]]
      follow_replaced_request(started[*first + index], word_of(requests[index]), call.thread(), reuses);
  }
  started.pop(*first);
  return call.leave(status);
}

}  // namespace mpitune
