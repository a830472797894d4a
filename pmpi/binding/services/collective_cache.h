// What earlier runs have chosen for the collectives, and where this run's choices go. All of it may throw.
#pragma once

#include "tuner/collectives/plan.h"

namespace mpitune {

namespace collective_cache {

// Rank 0 calls these two for the whole job.
std::string job_key(const RankPlacement& world);
CollectivePlan make_plan(const std::string& job);

void store(const std::string& job, const RankPlacement& world, const std::vector<PlacementChoices>& choices);

}  // namespace collective_cache

}  // namespace mpitune
