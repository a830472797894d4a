#include "pmpi/binding/handlers/transfers.h"

#include "pmpi/binding/checking/leaks.h"
#include "pmpi/binding/checking/pending_memory.h"
#include "pmpi/binding/handlers/completions.h"
#include "pmpi/binding/handlers/plain.h"
#include "pmpi/binding/state/tracking.h"

namespace mpitune {

uint64_t track_matched_message(Arguments arguments, Thread& thread, Communicator& communicator,
                               const MessageInfo& found) noexcept {
  Request request{.handle = word_of(*arguments.get<MPI_Message*>(Kind::kMessage)),
                  .owner = &thread,
                  .function = arguments.function,
                  .site = arguments.caller,
                  .communicator = communicator.weak_from_this().lock(),
                  .number = new_request_number(thread),
                  .receive = found,
                  .active = true};
  if (communicator.comparison) {
    request.payload = make_payload(arguments, communicator);
    if (request.payload) begin_comparing_request(request);
  }
  const uint64_t number = request.number;
  add_request(std::move(request));
  return number;
}

void follow_replaced_request(Word old_handle, Word new_handle, Thread& thread, uint64_t reuses) noexcept {
  RequestPointer request = take_request(old_handle, thread, reuses);
  if (!request) return;
  request->handle = new_handle;
  add_request(std::move(request));
  if (!check_options.is_strict) return;
  or_nothing([&] {
    move_pending_memory(old_handle, new_handle);
    move_unfreed_request(old_handle, new_handle);
  });
}

int handle_matched_receive(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (const Violation violation = check_matched_receive(arguments)) return call.pass_invalid(violation);
  auto request = take_request(word_of(*arguments.get<MPI_Message*>(Kind::kMessage)), call.thread());
  if (!request) return pass_unfollowed(call);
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
    request->handle = returned_request(arguments);
    add_request(std::move(request));
  }
  return call.leave(status);
}

}  // namespace mpitune
