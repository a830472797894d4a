// The handlers of calls that appear in the trace only as an entry and an exit.
#pragma once

#include "pmpi/binding/checking/by_kinds.h"
#include "pmpi/binding/state/requests.h"

namespace mpitune {

MPITUNE_HOT int handle_plain(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  report_by_kinds(call);
  return call.pass();
}
// The same, not inlined, for other handlers to call.
[[gnu::noinline]] int shared_plain(Arguments arguments);

// Passes a call on, and enters the request that it returns, if any, as one that is not followed.
MPITUNE_HOT int pass_unfollowed(Call& call) {
  const int status = call.pass();
  if (status == MPI_SUCCESS && call.arguments().has(Kind::kRequest)) add_unfollowed_request(call.arguments());
  return status;
}
// For generalized and partitioned requests, and those that flush a buffer.
int handle_unfollowed_request(Arguments arguments);

// Polls that complete nothing, as MPI_Request_get_status.
int handle_peek(Arguments arguments);

}  // namespace mpitune
