// In strict mode, the members of a communicator compare their collective calls before they make them. They sum their
// checksums, and exchange details only if the sum is not zero. The program's own messages are never touched.
#pragma once

#include <vector>

#include "pmpi/binding/checking/comparison.h"

namespace mpitune {

// All members call it together. The communicator may be left without a Comparison.
void start_comparing(MPI_Comm handle, Communicator& communicator);
// This rank compares no more collective calls on it, and the others stop at their next. It waits only for rounds that
// this rank has left early, so any member may call it alone. All must have done so before the private communicator is
// closed.
MPITUNE_COLD void stop_comparing_collectives(Communicator& communicator) noexcept;

// For a call with a count for each rank: what this one sends to each and expects from each.
struct Routes {
  std::vector<Block> out;
  std::vector<Block> in;
};
using RouteFinder = Routes (*)(Arguments, Thread&, const Communicator&);

// Compares all collective calls so far, the latest included, and may end the job.
[[gnu::noinline]] void compare_collectives(Arguments arguments, Communicator& communicator, const CollectiveStep& step,
                                           RouteFinder routes) noexcept;

}  // namespace mpitune
