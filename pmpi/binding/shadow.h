// In `strict`, each communicator has a private twin, on which the ranks compare their calls before they make them.
#pragma once

#include "pmpi/binding/requests.h"
#include "pmpi/checks/digest.h"
#include "pmpi/checks/mismatch.h"

namespace mpitune {

// A collective call, as this rank makes it.
struct CollectiveStep {
  const Function* function = nullptr;
  const void* site = nullptr;
  uint64_t number = 0;
  Terms terms;
  int64_t count = 0;
  TypeName type{};
};

struct PostedReceive {
  uint64_t number;
  Half wanted;
  uintptr_t first;  // its memory, if it has no gaps
  uintptr_t end;
  const void* site;
  bool overtaken = false;
};

struct Shadow {
  MPI_Comm comm = MPI_COMM_NULL;
  bool compares_collectives = true;
  CollectiveStep latest;
  CollectiveStep
      latest_unwaited;  // a non-blocking call cannot wait for the others, and is compared at the next that can
  std::atomic<bool> compares_messages = true;
  std::mutex lock;
  std::vector<PostedReceive> posted;
};

// All members call these together. A communicator may be left without one.
void make_shadow(MPI_Comm handle, Communicator& communicator);
void free_shadow(Communicator& communicator);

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
