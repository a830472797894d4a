// Calls that are only regions in the trace.
#pragma once

#include "pmpi/binding/call.h"

namespace mpitune {

// Of data, operations and the arrays of the datatype constructors.
[[gnu::noinline]] Violation check_data_plainly(Arguments arguments, Thread& thread) noexcept;

// What the kinds of the parameters alone say.
MPITUNE_HOT Violation check_plainly(const Arguments& arguments, Thread& thread) {
  if (const Violation violation = arguments.check_pointers()) return violation;
  HandleState state = HandleState::kUsable;
  if (arguments.has(Kind::kComm) && (state = thread.communicator(arguments).state) != HandleState::kUsable)
    return check_handle(state, Kind::kComm);
  if (arguments.has(Kind::kWindow))
    return check_handle(thread.windows[word_of(window_argument(arguments))].state, Kind::kWindow);
  if (arguments.has(Kind::kGroup))
    return check_handle(first_impression(arguments.get<MPI_Group>(Kind::kGroup), MPI_GROUP_NULL), Kind::kGroup);
  return arguments.has(Kind::kSendType) || arguments.has(Kind::kTypes) ? check_data_plainly(arguments, thread)
                                                                       : Violation();
}

MPITUNE_HOT int handle_plain(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (watch.checks) call.check(check_plainly(arguments, call.thread()));
  return call.pass();
}
[[gnu::noinline]] int shared_plain(Arguments arguments);

// Polls that complete nothing, as MPI_Request_get_status.
int handle_peek(Arguments arguments);
int handle_pcontrol(Arguments arguments);

}  // namespace mpitune
