#include "tuner/model/situation.h"

namespace mpitune {

Strings Situation::host_names() const {
  Strings names;
  for (const auto& host : hosts) names.push_back(host.name);
  return names;
}

std::vector<Fabric> Situation::fabrics() const {
  std::vector<Fabric> common;
  for (const auto& port : hosts[0].active_rdma()) add_once(common, port.fabric);
  std::erase_if(common, [this](Fabric fabric) {
    return !all(hosts, [&](const HostFacts& host) {
      return any(host.rdma, [&](const RdmaPort& port) { return port.active && port.fabric == fabric; });
    });
  });
  // hwloc can be given a topology where a container hides sysfs.
  for (const auto& port : discovery.rdma) {
    if (port.active && hosts[0].rdma.empty()) add_once(common, port.fabric);
  }
  return common;
}

bool Situation::has_gpu() const {
  return discovery.has_gpu || any(hosts, [](const HostFacts& host) { return host.has_gpu; });
}

bool Situation::is_on_rdma(const Transport& transport) const {
  return several_hosts() && !fabrics().empty() && !transport.inter_node.runs_over_ip();
}

std::string Situation::configured(const std::string& variable) const {
  return value_of(trial_ranks[0].effective(), variable);
}

Strings Situation::differing_variables() const {
  const Variables first = trial_ranks[0].effective();
  Strings names;
  for (const auto& rank : trial_ranks) {
    const Variables own = rank.effective();
    for (const Variables* side : {&first, &own}) {
      for (const auto& [name, value] : *side) {
        if (value_of(first, name) != value_of(own, name) && is_settable_variable(name)) add_once(names, name);
      }
    }
  }
  return names;
}

bool allocation_is_larger(const Variables& environment, size_t hosts) {
  // Slurm, Torque and Grid Engine.
  return any(Strings{"SLURM_JOB_NUM_NODES", "PBS_NUM_NODES", "NHOSTS"}, [&](const std::string& name) {
    return integer_of(environment, name).value_or(0) > static_cast<int>(hosts);
  });
}

bool rule_matches(const SiteRule& rule, const Situation& situation) {
  const auto matches = [](const Strings& patterns, std::string_view text) {
    return patterns.empty() ||
           any(patterns, [&](const std::string& pattern) { return matches_glob(pattern, std::string(text)); });
  };
  // "openmpi", "open-mpi" and "Open MPI" all name one MPI.
  const auto squeezed = [](std::string_view name) { return join(split(name, " -_"), ""); };
  Strings mpis;
  for (const auto& name : rule.mpi) mpis.push_back(squeezed(name));
  std::vector<Fabric> fabrics = situation.fabrics();
  if (fabrics.empty()) fabrics = {Fabric::kEthernet};
  return matches(mpis, squeezed(name_of(situation.mpi.family))) && in_range(situation.mpi.version, rule.version) &&
         any(fabrics, [&](Fabric fabric) { return matches(rule.fabric, name_of(fabric)); }) &&
         all(situation.hosts, [&](const HostFacts& host) { return matches(rule.hosts, host.name); }) &&
         in_range(std::to_string(situation.ranks), rule.ranks) &&
         in_range(std::to_string(situation.hosts.size()), rule.host_count);
}

Changes apply_rules(Situation& situation) {
  std::vector<SiteRule> matching = situation.settings.rules;
  std::erase_if(matching, [&](const SiteRule& rule) { return !rule_matches(rule, situation); });
  situation.settings.rules = matching;
  Changes defaults;
  for (const auto& rule : matching) {
    for (const auto& [name, value] : rule.set) {
      defaults.push_back({Edit::kDefault, name, value});
      for (auto& rank : situation.trial_ranks) rank.from_files[name] = value;
    }
  }
  return defaults;
}

}  // namespace mpitune
