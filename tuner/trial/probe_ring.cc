#include "tuner/trial/probe_ring.h"

#include "common/error.h"

namespace mpitune {
namespace {

// Two networks have the same selector where each host has two interfaces on one subnet, so an interface is used once.
std::string take_address(std::vector<Interface>& unused, const std::string& selector) {
  const Strings terms = split(selector);
  // Not Interface::is_in, for which a subnet also selects the smaller subnets within it.
  const auto found = std::find_if(unused.begin(), unused.end(), [&](const Interface& interface) {
    return !interface.is_loopback() && (interface.name == selector || has(terms, interface.subnet()));
  });
  if (found == unused.end()) throw Error("a host has no interface on the network " + selector);
  std::string address = found->address;
  unused.erase(found);
  return address;
}

void record_fault(Network& network, const std::string& from, const std::string& to, const std::string& fault,
                  FaultDetail detail) {
  if (network.fault.empty()) {
    network.fault = detail == FaultDetail::kAllHosts ? fmt::format("from {} to {}: {}", from, to, fault) : fault;
    network.faulty_hosts = {from, to};
  } else if (detail == FaultDetail::kAllHosts) {
    add_once(network.faulty_hosts, from);
    add_once(network.faulty_hosts, to);
  }
}

}  // namespace

ProbePlan plan_probes(const Networks& networks) {
  ProbePlan plan;
  for (const auto& network : networks) plan.push_back({network.selector, network.fault.empty()});
  return plan;
}

std::vector<ProbeTarget> probe_targets(const ProbePlan& plan, const std::vector<Interface>& own_interfaces,
                                       const std::vector<Interface>& next_interfaces,
                                       const ProbeAddresses& next_responder) {
  std::vector<Interface> unused_here = own_interfaces;
  std::vector<Interface> unused_there = next_interfaces;
  std::vector<ProbeTarget> targets;
  for (const auto& network : plan) {
    const std::string from = take_address(unused_here, network.selector);
    const std::string to = take_address(unused_there, network.selector);
    if (network.is_probed) targets.push_back({from, to, next_responder.port_of(to), next_responder.token});
  }
  return targets;
}

std::vector<FailedProbe> fold_probe_results(Networks& networks, const std::vector<HostProbes>& ring, FaultDetail detail,
                                            const std::function<bool(const FailedProbe&)>& is_inconclusive) {
  std::vector<FailedProbe> inconclusive;
  size_t target = 0;
  for (size_t index = 0; index < networks.size(); ++index) {
    Network& network = networks[index];
    if (!network.fault.empty()) continue;
    for (size_t from = 0; from < ring.size(); ++from) {
      const auto& results = ring[from].results;
      const ProbeResult result = target < results.size() ? results[target] : ProbeResult{"no result"};
      network.round_trip_us = std::max(network.round_trip_us, result.round_trip_us);
      if (result.fault.empty()) continue;
      const FailedProbe failed{index, from, next_in_ring(from, ring.size()), result};
      if (is_inconclusive && is_inconclusive(failed)) {
        inconclusive.push_back(failed);
      } else {
        record_fault(network, ring[from].host, ring[failed.to].host, result.fault, detail);
      }
    }
    ++target;
  }
  for (const auto& failed : inconclusive) networks[failed.network].round_trip_us = 0;
  return inconclusive;
}

}  // namespace mpitune
