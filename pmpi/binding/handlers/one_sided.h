// The handlers of the calls that synchronize windows and access them. The common ones are inlined.
#pragma once

#include "pmpi/binding/checking/windows.h"
#include "pmpi/binding/handlers/plain.h"
#include "pmpi/binding/recording/windows.h"
#include "pmpi/binding/state/requests.h"

namespace mpitune {

int handle_window_sync(Arguments arguments);

// A flush changes no epoch.
MPITUNE_HOT int handle_flush(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  Window* const window = checked_window(call);
  const int target = arguments.has(Kind::kTarget) ? arguments.peer(Kind::kTarget) : kAny;
  if (window == nullptr || target == kNoPeer) return call.pass();
  check_epoch(call, *window, arguments.has(Kind::kTarget) ? Sync::kFlush : Sync::kFlushAll, target);
  call.enter();
  const int status = call.forward();
  if (status == MPI_SUCCESS) record_flush(call, *window, target);
  return call.leave(status);
}

MPITUNE_HOT int handle_window_access(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  Window* const window = checked_window(call);
  const int target = arguments.peer(Kind::kTarget);
  if (window == nullptr || target == kNoPeer) return pass_unfollowed(call);
  const Data remote = call.thread().data(arguments, kTargeted);
  const bool has_request = arguments.has(Kind::kRequest);
  check_access(call, *window, target, remote);
  const uint64_t number = has_request ? new_request_number(call.thread()) : 0;
  call.enter();
  record_access(call, *window, target, remote.bytes(), number);
  const int status = call.forward();
  if (status == MPI_SUCCESS && has_request) {
    add_returned_request(arguments, {.owner = &call.thread(),
                                     .function = arguments.function,
                                     .site = arguments.caller,
                                     .communicator = window->communicator,
                                     .number = number,
                                     .send = {target},
                                     .collective = window->made_by,
                                     .active = true});
  }
  return call.leave(status);
}

}  // namespace mpitune
