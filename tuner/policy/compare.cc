#include "tuner/policy/compare.h"

#include <limits>

namespace mpitune {
namespace {

constexpr double kNoise = 1.3;

// The least of incumbent / challenger over all pairs of runs; 1 where the figure was not measured.
double least_ratio(const Trials& numerators, const Trials& denominators, double Trial::*figure) {
  double least = std::numeric_limits<double>::infinity();
  for (const auto& above : numerators) {
    for (const auto& below : denominators) {
      least = std::min(least, above.*figure > 0 && below.*figure > 0 ? above.*figure / below.*figure : 1.0);
    }
  }
  return least;
}

}  // namespace

Advantage advantage_of(const Trials& challenger, const Trials& incumbent, bool only_drops_slow_networks) {
  const double latency = least_ratio(incumbent, challenger, &Trial::latency_us);
  const double bandwidth = least_ratio(challenger, incumbent, &Trial::bandwidth_gbs);
  const double init = least_ratio(incumbent, challenger, &Trial::init_ms);
  // A loss counts only if it shows in every pair of runs.
  const bool same_engine = challenger[0].transport.inter_node.layers == incumbent[0].transport.inter_node.layers;
  const double latency_loss =
      only_drops_slow_networks && same_engine ? 1 : least_ratio(challenger, incumbent, &Trial::latency_us);
  const double bandwidth_loss = least_ratio(incumbent, challenger, &Trial::bandwidth_gbs);
  const double local_loss = least_ratio(challenger, incumbent, &Trial::local_latency_us);
  // With the same transport, any other difference is noise.
  const bool same_transport = challenger[0].transport == incumbent[0].transport;
  if (same_transport && init > 1.5 && incumbent[0].init_ms - challenger[0].init_ms > 50) return {Gain::kInit, init};
  if (latency > kNoise && bandwidth_loss < 2 && local_loss < 3) return {Gain::kLatency, latency};
  if (bandwidth > 3 && latency_loss < kNoise && local_loss < 3) return {Gain::kBandwidth, bandwidth};
  return {};
}

bool shows_large_gain(const Trial& challenger, const Trial& incumbent) {
  return least_ratio({incumbent}, {challenger}, &Trial::latency_us) > 3 ||
         least_ratio({challenger}, {incumbent}, &Trial::bandwidth_gbs) > 3;
}

std::string measured_losses(const Trial& after, const Trial& before) {
  const Traits& now = after.traits;
  const Traits& then = before.traits;
  Strings losses;
  if (now.tag_limit < then.tag_limit) losses.push_back(fmt::format("MPI_TAG_UB falls to {}", now.tag_limit));
  if (now.thread_level < then.thread_level) losses.emplace_back("the thread level is lower");
  if (now.ranks_sharing_memory < then.ranks_sharing_memory)
    losses.emplace_back("MPI_COMM_TYPE_SHARED shrinks to one rank");
  if (then.gpu_aware && !now.gpu_aware) losses.emplace_back("the MPI no longer reports GPU support");
  return join(losses, "; ");
}

bool takes_away(const Trial& after, const Trial& before, const Situation& situation) {
  if (!after.price.empty() || after.step < before.step || !measured_losses(after, before).empty()) return true;
  // No trial shows GPU-aware transfers or collective offload, and both depend on the layers in use.
  const bool same_layers = after.transport.inter_node.layers == before.transport.inter_node.layers &&
                           after.transport.intra_node.layers == before.transport.intra_node.layers;
  const bool may_offload = !situation.fabrics().empty() && !before.transport.inter_node.runs_over_ip();
  return !same_layers && (situation.has_gpu() || may_offload);
}

std::string forbidden_word(const Transport& transport, const Strings& forbid) {
  for (const auto& word : forbid) {
    if (word == "tcp" ? transport.inter_node.runs_over_ip() : transport.inter_node.uses(word)) return word;
  }
  return "";
}

}  // namespace mpitune
