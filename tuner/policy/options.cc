#include "tuner/policy/options.h"

#include <set>
#include <tuple>

#include "common/containers.h"
#include "tuner/policy/compare.h"
#include "tuner/vendors/fabrics.h"
#include "tuner/vendors/ucx.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// One for each set of values that some rank has: all ranks take those.
Candidates uniform_settings_candidates(const Situation& situation) {
  Candidates candidates;
  const Strings names = situation.differing_variables();
  if (names.empty()) return candidates;
  std::set<Variables> seen;
  for (const auto& rank : situation.trial_ranks) {
    if (seen.size() == 3 || !seen.insert(rank.effective()).second) continue;
    Candidate candidate{.name = fmt::format("the settings of rank {}", rank.rank), .category = Category::kSettings};
    for (const auto& name : names) candidate.changes.push_back({Edit::kSet, name, value_of(rank.effective(), name)});
    candidates.push_back(std::move(candidate));
  }
  return candidates;
}

// For a setting that no vendor's candidate touches, or that names something which does not exist.
Candidate without_settings(const Situation& situation) {
  Candidate candidate{
      .name = "without the environment's settings", .category = Category::kNetworkLibrary, .last_resort = true};
  Variables undone;
  for (const auto& rank : situation.trial_ranks) {
    for (const auto& variable : rank.from_environment) {
      if (is_settable_variable(variable.first)) undone[variable.first] = value_of(rank.from_files, variable.first);
    }
  }
  for (const auto& [name, value] : undone) candidate.changes.push_back({Edit::kSet, name, value});
  return candidate;
}

Candidates site_candidates(const Situation& situation) {
  Candidates candidates;
  for (const auto& rule : situation.settings.rules) {
    for (const auto& added : rule.candidates) {
      candidates.push_back({.name = added.name, .category = Category::kSite});
      for (const auto& [name, value] : added.set) candidates.back().changes.push_back({Edit::kSet, name, value});
    }
  }
  return candidates;
}

std::vector<Variables> effects_of(const Candidate& candidate, const Situation& situation) {
  std::vector<Variables> effects;
  for (const auto& rank : situation.trial_ranks) effects.push_back(resolve(candidate.changes, rank));
  return effects;
}

bool site_allows(const Candidate& candidate, const std::vector<Variables>& effects, const Situation& situation) {
  return all(situation.settings.rules, [&](const SiteRule& rule) {
    const auto changed = [&](const std::string& pinned) {
      return any(effects, [&](const Variables& edits) { return edits.contains(pinned); });
    };
    return !any(rule.pin, changed) &&
           !any(rule.forbid, [&](const std::string& pattern) { return matches_glob(pattern, candidate.name); });
  });
}

Candidates permitted(const Candidates& candidates, const Situation& situation) {
  Candidates kept;
  const auto no_effect = effects_of({}, situation);
  std::set<std::pair<Category, std::vector<Variables>>> seen;
  for (const auto& candidate : candidates) {
    const auto effects = effects_of(candidate, situation);
    const bool is_new = effects != no_effect && seen.emplace(candidate.category, effects).second;
    // A network that is ruled out is listed even if it is the one that the user chose.
    if (site_allows(candidate, effects, situation) && (is_new || probe_failure(candidate, situation))) {
      kept.push_back(candidate);
    }
  }
  return kept;
}

const Network* network_of(const Candidate& candidate, const Situation& situation) {
  for (const auto& network : situation.networks) {
    if (network.selector == candidate.network) return &network;
  }
  return nullptr;
}

bool on_slow_network(const Candidate& candidate, const Situation& situation) {
  const Network* network = network_of(candidate, situation);
  return network != nullptr && is_slow(*network, situation.networks);
}

// The variables in which some rank's settings name what to use.
Strings chosen_variables(const Situation& situation) {
  Strings variables = vendor_of(situation.mpi.family).selectors();
  std::erase_if(variables, [&](const std::string& variable) {
    return !any(situation.trial_ranks,
                [&](const auto& rank) { return is_choice(value_of(rank.effective(), variable)); });
  });
  return variables;
}

bool uses_network(const TransportPath& path, const Network& network, const Situation& situation) {
  return any(situation.hosts[0].interfaces, [&](const Interface& interface) {
    return interface.is_in(network.selector) && has(path.devices, interface.name);
  });
}

bool uses_only(const TransportPath& path, const Network& network, const Situation& situation) {
  return path.devices.size() == 1 && uses_network(path, network, situation);
}

bool loses_gpu_memory(const Candidate& candidate, const Situation& situation) {
  return situation.has_gpu() && any(situation.trial_ranks, [&](const RankSettings& rank) {
           return removes_ucx_gpu_transports(candidate.changes, rank);
         });
}

// A spawned or connecting job may lack the network, so for speed it is better preferred than made the only one.
// Returns whether the candidate is still worth a trial.
bool keep_other_networks(Candidate& candidate, const Situation& situation, const Trial& configured) {
  const Network* network = network_of(candidate, situation);
  if (network == nullptr) return true;
  const Changes preference = vendor_of(situation.mpi.family).prefer_network(configured.transport, network->selector);
  if (preference.empty()) return !situation.has_spare_hosts;
  candidate = {.name = "tcp, preferring " + network->label, .changes = preference, .category = Category::kNetwork};
  return !permitted({candidate}, situation).empty();
}

}  // namespace

Candidates list_candidates(const Situation& situation) {
  Candidates candidates = site_candidates(situation);
  append(candidates, uniform_settings_candidates(situation));
  append(candidates, vendor_of(situation.mpi.family).candidates(situation));
  candidates.push_back(without_settings(situation));
  for (auto& candidate : candidates) {
    candidate.last_resort |= on_slow_network(candidate, situation);
    if (loses_gpu_memory(candidate, situation)) candidate.price = join_prices(candidate.price, kLosesGpuMemory);
  }
  return permitted(candidates, situation);
}

Candidates candidates_for(Category category, const Situation& situation) {
  Candidates candidates = list_candidates(situation);
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.category != category; });
  // Where there is RDMA, the vendor's order for the fabric counts for more.
  const bool by_override = situation.fabrics().empty();
  sort_stably(candidates, [&](const Candidate& one, const Candidate& other) {
    return std::tuple(one.last_resort, !one.price.empty(), by_override && overrides_anyone(one.changes, situation)) <
           std::tuple(other.last_resort, !other.price.empty(),
                      by_override && overrides_anyone(other.changes, situation));
  });
  return candidates;
}

Candidates compound_candidates(const Situation& situation) {
  Candidates networks = candidates_for(Category::kNetwork, situation);
  std::erase_if(networks, [&](const Candidate& one) { return probe_failure(one, situation).has_value(); });
  networks.resize(std::min<size_t>(networks.size(), 1));
  const Candidates libraries = candidates_for(Category::kNetworkLibrary, situation);
  const Candidates local = candidates_for(Category::kWithinHost, situation);
  const auto product = [](const Candidates& firsts, const Candidates& seconds) {
    Candidates both;
    for (const auto& second : seconds) {
      for (const auto& first : firsts) both.push_back(combine(first, second));
    }
    return both;
  };
  Candidates candidates = product(candidates_for(Category::kSettings, situation), networks);
  append(candidates, shm_is_small(situation) ? product(networks, local) : Candidates());
  append(candidates, product(libraries, networks));
  append(candidates, product(networks, local));
  append(candidates, product(networks.empty() ? libraries : product(libraries, networks), local));
  return permitted(candidates, situation);
}

Candidates faster_candidates(const Situation& situation, const Trial& configured) {
  const bool over_ip = configured.transport.inter_node.runs_over_ip();
  Candidates candidates = list_candidates(situation);
  std::erase_if(candidates, [&](const Candidate& candidate) {
    if (!candidate.price.empty() || candidate.last_resort || overrides_anyone(candidate.changes, situation))
      return true;
    if (candidate.category == Category::kSite) return false;
    if (const Network* network = network_of(candidate, situation)) {
      return !over_ip || situation.networks.size() < 2 || !network->fault.empty() ||
             uses_only(configured.transport.inter_node, *network, situation);
    }
    // Another library would ignore the user's choice, which amounts to overriding it.
    return candidate.category != Category::kNetworkLibrary || !over_ip || situation.fabrics().empty() ||
           !chosen_variables(situation).empty();
  });
  Candidates kept;
  for (auto& candidate : candidates) {
    if (keep_other_networks(candidate, situation, configured)) kept.push_back(std::move(candidate));
  }
  return kept;
}

std::optional<Candidate> faster_init_candidate(const Situation& situation, const Trial& working) {
  constexpr double kWorthTrying = 80;  // ms
  // With RDMA or a GPU, a component that carries no message may still serve windows or device buffers.
  if (working.init_ms < kWorthTrying || !situation.fabrics().empty() || situation.has_gpu()) return std::nullopt;
  for (const auto& candidate : candidates_for(Category::kStartUp, situation)) {
    if (candidate.price.empty() && !overrides_anyone(candidate.changes, situation)) return candidate;
  }
  return std::nullopt;
}

std::vector<Category> likely_faults(const Situation& situation, const Trial& configured) {
  std::vector<Category> order = {Category::kSite};
  const bool local_step = configured.step == Step::kLocalPingPong || configured.step == Step::kLocalExchange;
  if (local_step || !probes_discriminate(situation.networks)) order.push_back(Category::kSettings);
  if (local_step || (situation.shares_hosts() && shm_is_small(situation))) order.push_back(Category::kWithinHost);
  if (probes_discriminate(situation.networks)) order.push_back(Category::kNetwork);
  if (configured.step == Step::kPingPong || configured.step == Step::kExchange) add_once(order, Category::kNetwork);
  for (const Category category :
       {Category::kSettings, Category::kNetworkLibrary, Category::kWithinHost, Category::kNetwork}) {
    add_once(order, category);
  }
  return order;
}

std::optional<Trial> probe_failure(const Candidate& candidate, const Situation& situation) {
  const Network* network = network_of(candidate, situation);
  if (network == nullptr || network->fault.empty() || !probes_discriminate(situation.networks)) return std::nullopt;
  return Trial{.name = candidate.name,
               .outcome = Outcome::kFailed,
               .step = Step::kProbe,
               .detail = network->fault,
               .hosts = network->faulty_hosts};
}

bool uses_slow_network(const Trial& trial, const Situation& situation) {
  return any(situation.networks, [&](const Network& network) {
    return is_slow(network, situation.networks) && uses_network(trial.transport.inter_node, network, situation);
  });
}

bool only_drops_slow_networks(const Trial& after, const Trial& before, const Situation& situation) {
  return uses_slow_network(before, situation) && all(situation.networks, [&](const Network& network) {
           const bool stays =
               uses_network(before.transport.inter_node, network, situation) && !is_slow(network, situation.networks);
           return uses_network(after.transport.inter_node, network, situation) == stays;
         });
}

bool overrides_anyone(const Changes& changes, const Situation& situation) {
  return any(situation.trial_ranks, [&](const RankSettings& rank) { return overrides(changes, rank); });
}

bool shm_is_small(const Situation& situation) {
  return any(situation.hosts, [](const HostFacts& host) { return host.shm_free_bytes < (uint64_t{128} << 20U); });
}

bool probes_explain_a_hang(const Situation& situation) {
  return probes_discriminate(situation.networks) && situation.fabrics().empty() &&
         all(chosen_variables(situation), is_interface_variable);
}

bool names_dead_network(const Situation& situation) {
  const auto is_dead = [&](const Interface& interface) {
    return any(situation.networks,
               [&](const Network& one) { return !one.fault.empty() && interface.is_in(one.selector); });
  };
  return probes_discriminate(situation.networks) && any(chosen_variables(situation), [&](const std::string& variable) {
           return is_interface_variable(variable) &&
                  any(situation.hosts[0].interfaces, [&](const Interface& interface) {
                    return interface.is_in(situation.configured(variable)) && is_dead(interface);
                  });
         });
}

bool keeps_to_rdma(const Candidate& candidate, const Situation& situation) {
  return !situation.fabrics().empty() && candidate.category == Category::kNetworkLibrary && !candidate.last_resort;
}

}  // namespace mpitune
