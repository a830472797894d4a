// The handlers of the calls that start and end MPI. They drive the Lifecycle, and switch the watching of calls on and
// off.
#pragma once

#include "pmpi/binding/arguments.h"

namespace mpitune {

int handle_init(Arguments arguments);
int handle_session_init(Arguments arguments);
int handle_tool_init(Arguments arguments);
int handle_session_finalize(Arguments arguments);
int handle_finalize(Arguments arguments);
int handle_abort(Arguments arguments);

}  // namespace mpitune
