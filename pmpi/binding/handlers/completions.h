// The handlers of waits and tests, and of the other calls that end a request.
#pragma once

#include "pmpi/binding/call.h"
#include "pmpi/binding/state/requests.h"

namespace mpitune {

// Records and checks a request that has ended. `error` is that of this request alone.
[[gnu::noinline]] void finish_request(const Call& call, const Request& request, const MPI_Status& status,
                                      int error) noexcept;

[[gnu::noinline]] int handle_completion(Arguments arguments);
int handle_cancel(Arguments arguments);
int handle_request_free(Arguments arguments);

}  // namespace mpitune
