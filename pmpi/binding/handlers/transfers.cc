#include "pmpi/binding/handlers/transfers.h"

#include <span>

#include "pmpi/binding/handlers/completions.h"

namespace mpitune {
namespace {

void start_request(Call& call, Word handle) {
  auto request = take_request(handle, call.thread(), false);
  if (!request) return;  // a partitioned one, which is not followed
  if (call.check(check_startable(*request))) return add_request(std::move(*request));
  request->active = true;
  request->owner = &call.thread();
  request->number = new_request_number(call.thread());
  request->is_transfer() ? record_start(call, *request) : record_collective_start(call, *request);
  if (request->payload) begin_comparing_request(*request);
  add_request(std::move(*request));
}

}  // namespace

uint64_t track_matched_message(Arguments arguments, Thread& thread, Communicator& communicator,
                               const MessageInfo& found) noexcept {
  Request request{word_of(*arguments.get<MPI_Message*>(Kind::kMessage)),
                  &thread,
                  arguments.function,
                  arguments.caller,
                  communicator.weak_from_this().lock(),
                  true,
                  new_request_number(thread),
                  {},
                  found};
  if (communicator.comparison) {
    request.payload = make_payload(arguments, communicator);
    if (request.payload) begin_comparing_request(request);
  }
  const uint64_t number = request.number;
  add_request(std::move(request));
  return number;
}

int handle_matched_receive(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (const Violation violation = check_matched_receive(arguments)) return call.pass_invalid(violation);
  auto request = take_request(word_of(*arguments.get<MPI_Message*>(Kind::kMessage)), call.thread(), false);
  if (!request) return call.pass();
  const Data data = call.thread().data(arguments, kReceiving);
  call.check(check_data(data, kReceiving));
  request->function = arguments.function;
  request->site = arguments.caller;
  if (request->payload) request->payload = make_payload(arguments, *request->communicator);
  MPI_Status own;
  const MPI_Status* const arrived = arguments.has(Kind::kStatus) ? status_for(arguments, own) : nullptr;
  call.enter();
  const int status = call.forward();
  if (arrived != nullptr) {
    finish_request(call, *request, *arrived, status);
  } else if (status == MPI_SUCCESS) {
    add_returned_request(arguments, std::move(*request));
  }
  return call.leave(status);
}

int handle_start(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  const int count = request_count(arguments);
  if (const Violation violation = check_requests(arguments, count)) return call.pass_invalid(violation);
  call.enter();
  for (auto* request = arguments.get<const MPI_Request*>(Kind::kRequest);
       const auto& handle : std::span(request, count)) {
    if (!call.check(check_handle(apparent_state(handle, MPI_REQUEST_NULL), Kind::kRequest)))
      start_request(call, word_of(handle));
  }
  if (check_options.compares_calls) after_posting_receives();
  return call.leave(call.forward());
}

}  // namespace mpitune
