// The part of tuning collectives that needs the cache and the rank's settings, but no MPI call.
#pragma once

#include "pmpi/lifecycle/agreement.h"
#include "tuner/collectives/plan.h"

namespace mpitune {

// A digest of the MPI, the transport and the placement of the job's ranks.
std::string collective_job_key(const OwnRank& self, const Agreement& agreement, const RankPlacement& world);
CollectivePlan make_collective_plan(OwnRank& self, const std::string& job);
void store_in_collective_cache(OwnRank& self, const std::string& job, const RankPlacement& world,
                               const std::vector<PlacementChoices>& choices);

}  // namespace mpitune
