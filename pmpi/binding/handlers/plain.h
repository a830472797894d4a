// The handlers of calls that appear in the trace only as an entry and an exit.
#pragma once

#include "pmpi/binding/checking/by_kinds.h"

namespace mpitune {

MPITUNE_HOT int handle_plain(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  report_by_kinds(call);
  return call.pass();
}
// The same, not inlined, for other handlers to call.
[[gnu::noinline]] int shared_plain(Arguments arguments);

// Polls that complete nothing, as MPI_Request_get_status.
int handle_peek(Arguments arguments);

}  // namespace mpitune
