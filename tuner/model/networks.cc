#include "tuner/model/networks.h"

#include <functional>
#include <set>

namespace mpitune {
namespace {

using Interfaces = std::vector<Interface>;

void rule_out_shared_addresses(Network& network, const std::vector<HostFacts>& hosts) {
  std::map<std::string, size_t> owners;
  for (size_t host = 0; host < hosts.size() && network.fault.empty(); ++host) {
    const auto [owner, is_new] = owners.emplace(network.addresses[host], host);
    if (is_new) continue;
    network.fault = fmt::format("both have the address {} on it", owner->first);
    network.faulty_hosts = {hosts[owner->second].name, hosts[host].name};
  }
}

// Takes one interface that fits from each host, if each has one.
void take_network(std::vector<Interfaces>& left, const std::string& selector,
                  const std::function<bool(const Interface&)>& fits, Networks& networks) {
  if (!all(left, [&](const Interfaces& interfaces) { return any(interfaces, fits); })) return;
  Network network{.selector = selector};
  Strings names;
  for (auto& interfaces : left) {
    const auto found = std::find_if(interfaces.begin(), interfaces.end(), fits);
    network.addresses.push_back(found->address);
    add_once(names, found->name);
    interfaces.erase(found);
  }
  network.label = names.size() == 1 ? names[0] : selector.size() < 40 ? selector : join_some(names);
  networks.push_back(std::move(network));
}

}  // namespace

Networks find_networks(const std::vector<HostFacts>& hosts) {
  Networks networks;
  if (hosts.size() < 2) return networks;
  std::vector<Interfaces> left;
  for (const auto& host : hosts) {
    left.push_back(host.interfaces);
    std::erase_if(left.back(), std::mem_fn(&Interface::is_loopback));
  }
  for (const auto& first : Interfaces(left[0])) {
    take_network(
        left, first.subnet(), [&](const Interface& other) { return other.subnet() == first.subnet(); }, networks);
  }
  for (const auto& first : Interfaces(left[0])) {
    take_network(
        left, first.name, [&](const Interface& other) { return other.name == first.name; }, networks);
  }
  if (all(left, [](const Interfaces& interfaces) { return interfaces.size() == 1; })) {
    Strings subnets;
    for (const auto& interfaces : left) add_once(subnets, interfaces[0].subnet());
    take_network(
        left, join(subnets), [](const Interface& /*any*/) { return true; }, networks);
  }
  for (auto& network : networks) rule_out_shared_addresses(network, hosts);
  return networks;
}

bool is_slow(const Network& network, const Networks& networks) {
  return network.fault.empty() && network.round_trip_us > 300 && any(networks, [&](const Network& other) {
           return other.fault.empty() && other.round_trip_us * 8 < network.round_trip_us;
         });
}

bool probes_discriminate(const Networks& networks) {
  const auto works = [](const Network& network) { return network.fault.empty(); };
  return any(networks, works) && !all(networks, works);
}

std::string probe_signature(const Networks& networks) {
  std::set<std::string> answers;
  for (const auto& network : networks) {
    const char* answer = !network.fault.empty() ? "fails" : is_slow(network, networks) ? "slow" : "works";
    answers.insert(fmt::format("{} {}", network.selector, answer));
  }
  return join({answers.begin(), answers.end()}, "; ");
}

}  // namespace mpitune
