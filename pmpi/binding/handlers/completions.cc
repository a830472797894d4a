#include "pmpi/binding/handlers/completions.h"

namespace mpitune {

int handle_cancel(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(check_one_request(arguments))) return call.pass();
  if (auto request = take_request(word_of(*arguments.get<MPI_Request*>(Kind::kRequest)), call.thread())) {
    if (request->payload && request->send) stop_comparing_messages(*request->communicator);
    request->may_be_cancelled = true;
    add_request(std::move(request));
  }
  return call.pass();
}

int handle_request_free(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(check_one_request(arguments))) return call.pass();
  const auto request = take_request(word_of(*arguments.get<MPI_Request*>(Kind::kRequest)), call.thread());
  call.enter();
  const int status = call.forward();
  // Nobody learns how it ends: a send is taken to succeed, and a receive is given up.
  if (request && request->active) finish_request(call, *request, {}, MPI_ERR_PENDING);
  if (request && request->active && request->may_be_cancelled) lose_track();
  return call.leave(status);
}

}  // namespace mpitune
