#include "pmpi/binding/handlers/completions.h"

namespace mpitune {
namespace {

// It stays in the table meanwhile, since another thread may be waiting for it. Returns the communicator of a send.
std::shared_ptr<Communicator> mark_as_cancelled(Word handle, const Thread& thread) {
  LockedBucket bucket(handle, thread);
  Request** const link = bucket.find(handle, thread);
  if (link == nullptr) return nullptr;
  Request& request = **link;
  request.may_be_cancelled = true;
  return request.is_transfer() && request.send ? request.communicator : nullptr;
}

}  // namespace

int handle_cancel(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(check_one_request(arguments))) return call.pass();
  if (const auto communicator = mark_as_cancelled(word_of(*arguments.get<MPI_Request*>(Kind::kRequest)), call.thread()))
    stop_comparing_messages(*communicator);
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
