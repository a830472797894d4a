#include "pmpi/binding/handlers/plain.h"

namespace mpitune {

int shared_plain(Arguments arguments) { return handle_plain(arguments); }

int handle_peek(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(arguments.check_pointers())) return call.pass();
  const auto status = call.poll(0, kNoPeer, 0, [&] {
    return *arguments.get<const int*>(arguments.has(Kind::kFlag) ? Kind::kFlag : Kind::kOutcount) != 0;
  });
  return status ? call.leave(*status) : MPI_SUCCESS;
}

// Level 1 and above ask for profiling, as the standard suggests.
int handle_pcontrol(Arguments arguments) {
  const int level = from_word<int>(arguments.words[0]);
  if (level > 0) set_recording_paused(false);
  const int status = shared_plain(arguments);
  if (level == 0) set_recording_paused(true);
  return status;
}

}  // namespace mpitune
