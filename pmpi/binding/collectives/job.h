// What the tuning of collectives keeps for the whole job: where the ranks are, rank 0's plan, and the choices made.
#pragma once

#include "pmpi/binding/collectives/own_algorithms.h"
#include "tuner/collectives/plan.h"

namespace mpitune {

constexpr const char* kCollectiveTuning = "the tuning of collectives";

// It does not change after MPI_Init.
struct CollectiveJob {
  RankPlacement world;
  bool tunes_inexact = false;
  std::string key;  // in the cache
  CollectivePlan plan;
  OwnAlgorithms own;
  MPI_Comm parent = MPI_COMM_NULL;  // a copy of MPI_COMM_WORLD whose errors are returned
  MPI_Group group = MPI_GROUP_NULL;
  int keyval = MPI_KEYVAL_INVALID;  // of the attribute that tells when a tuned communicator is freed
};
inline constinit const CollectiveJob* collective_job = nullptr;

constexpr int kCannotTune = -1;
// A collective call on MPI_COMM_WORLD, inside MPI_Init. `host` is a number that the ranks of a host share. If any rank
// gives kCannotTune or lacks the memory, nothing is tuned.
void start_tuning_collectives(bool tunes_inexact, int host) noexcept;
// Inside MPI_Finalize, while the MPI can still be called. It sends no message.
void stop_tuning_collectives() noexcept;
// After MPI_Finalize.
void store_collective_choices() noexcept;

enum class ChoiceSource { kMeasured, kCache, kRotation };
MPITUNE_ENUM_NAMES(ChoiceSource, "measured", "cache", "rotation")

// For the report and the cache. The first rank of the communicator calls these.
void record_choice(const RankPlacement& placement, const CallClass& calls, const AlgorithmChoice& choice,
                   ChoiceSource source) noexcept;
void tell_of_untuned(const char* what, const char* cause) noexcept;

}  // namespace mpitune
