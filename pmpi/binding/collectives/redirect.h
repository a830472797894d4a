// Where a blocking collective call leaves its handler for the tuning. The handler still checks and records the
// program's one call; only the function that it forwards to changes.
#pragma once

#include <optional>

#include "pmpi/binding/arguments.h"
#include "pmpi/binding/state/communicators.h"
#include "tuner/collectives/algorithms.h"

namespace mpitune {

// The same on all ranks. It changes only inside MPI_Init and MPI_Finalize.
inline constinit bool tunes_collectives = false;

MPITUNE_HOT std::optional<TunedFunction> tuned_function_of(const Function& function) {
  switch (function.family) {
    case id::MPI_Allreduce:
      return TunedFunction::kAllreduce;
    case id::MPI_Reduce:
      return TunedFunction::kReduce;
    case id::MPI_Bcast:
      return TunedFunction::kBcast;
    case id::MPI_Allgather:
      return TunedFunction::kAllgather;
    case id::MPI_Alltoall:
      return TunedFunction::kAlltoall;
    case id::MPI_Barrier:
      return TunedFunction::kBarrier;
    default:
      return std::nullopt;
  }
}

// Returns the function that this thread must forward the call to, at once.
[[gnu::noinline]] void* redirect_to_tuning(Arguments arguments, Communicator& communicator) noexcept;

}  // namespace mpitune
