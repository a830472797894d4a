#include "pmpi/lifecycle/collective_plan.h"

#include <fmt/format.h>

#include "common/debug_log.h"
#include "common/hash.h"
#include "common/json.h"
#include "common/soft_limits.h"
#include "pmpi/lifecycle/start_up_metadata.h"
#include "tuner/cache/cache.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

std::vector<TunedFunction> functions_set_by_user(const OwnRank& self) {
  const Vendor& vendor = vendor_of(self.mpi.family);
  Variables settings = self.environment;
  settings.merge(vendor.file_settings(self.mpi, self.environment));
  std::vector<TunedFunction> functions;
  for (const TunedFunction function : kTunedFunctions) {
    const std::string collective = lower(short_name_of(function));
    for (const std::string& variable : vendor.algorithm_selectors(collective)) {
      if (value_of(settings, variable).empty()) continue;
      log_info("{} is not tuned, since {} is set", name_of(function), variable);
      add_once(functions, function);
    }
  }
  return functions;
}

}  // namespace

std::string collective_job_key(const OwnRank& self, const Agreement& agreement, const RankPlacement& world) {
  Transport transport = agreement.verdict().decision.transport;
  if (transport == Transport()) {
    transport = vendor_of(self.mpi.family)
                    .transport_in_use(self.mpi, find_neighbours(agreement.place(), self.launcher, self.environment));
  }
  const Json facts = {self.mpi.build, transport,
                      read_rank_settings(self.mpi, self.environment, self.number()).effective(), world.signature(),
                      agreement.place() && agreement.place()->is_crowded};
  return digest(dump(facts));
}

CollectivePlan make_collective_plan(OwnRank& self, const std::string& job) {
  const SpareDescriptors spare;
  CollectivePlan plan{
      .mode = enum_named<PlanMode>(value_of(self.environment, kPlanModeVariable)).value_or(PlanMode::kTune),
      .left_alone = functions_set_by_user(self),
      .own = vendor_of(self.mpi.family).own_algorithms()};
  if (plan.mode != PlanMode::kTune) return plan;
  Cache cache(self.settings());
  plan.cached = cache.collective_choices(job);
  for (const Finding& finding : cache.findings()) self.announce({finding});
  return plan;
}

void store_in_collective_cache(OwnRank& self, const std::string& job, const RankPlacement& world,
                               const std::vector<PlacementChoices>& choices) {
  const SpareDescriptors spare;
  const std::string about = fmt::format("{}, {} rank(s) on {} host(s)", self.mpi.name(), world.ranks(), world.hosts());
  Cache cache(self.settings());
  for (const PlacementChoices& group : choices) cache.store_collective_choices(job, about, group);
  for (const Finding& finding : cache.findings()) self.announce({finding});
}

}  // namespace mpitune
