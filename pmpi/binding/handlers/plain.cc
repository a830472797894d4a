#include "pmpi/binding/handlers/plain.h"

namespace mpitune {

int shared_plain(Arguments arguments) { return handle_plain(arguments); }

int handle_unfollowed_request(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  report_by_kinds(call);
  return pass_unfollowed(call);
}

int handle_peek(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(arguments.check_pointers())) return call.pass();
  const auto status = call.poll(0, kNoPeer, 0, [&] {
    return *arguments.get<const int*>(arguments.has(Kind::kFlag) ? Kind::kFlag : Kind::kOutcount) != 0;
  });
  return status ? call.leave(*status) : MPI_SUCCESS;
}

}  // namespace mpitune
