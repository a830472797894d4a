// What the probes and the look-ups say of the networks between the hosts.
#include <fmt/format.h>

#include "tools/doctor/judge.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// Whether the settings name interfaces, and not this network's.
bool is_avoided(const Network& network, const Examination& host) {
  const auto own = std::find_if(host.facts.interfaces.begin(), host.facts.interfaces.end(),
                                [&](const Interface& interface) { return interface.is_in(network.selector); });
  if (own == host.facts.interfaces.end()) return false;
  if (own->is_in(value_of(host.settings, "OMPI_MCA_btl_tcp_if_exclude"))) return true;
  Strings lists;
  for (const auto& [name, value] : host.settings) {
    if (is_interface_variable(name) && is_choice(value)) lists.push_back(value);
  }
  return !lists.empty() && !own->is_in(join(lists));
}

std::string use_only(const Network& network, const Examination& host) {
  const bool has_one_name = any(host.facts.interfaces, [&](const Interface& one) { return one.name == network.label; });
  const std::string name = has_one_name ? network.label : "NAME_ON_EACH_HOST";
  // With RDMA, UCX must keep its devices.
  const bool has_rdma = !host.facts.active_rdma().empty();
  Variables settings = has_rdma ? Variables{{"UCX_TLS", "^tcp"}} : Variables{{"UCX_NET_DEVICES", name}};
  const std::string own = network_libraries_of(host.mpi, host.settings).interface_variable;
  if (own.empty() || !host.mpi) settings["FI_TCP_IFACE"] = name;
  if (!own.empty()) settings[own] = has_one_name ? name : network.selector;
  return export_line(settings);
}

}  // namespace

Findings judge_networks(const Checkup& checkup) {
  Findings findings;
  const Networks& networks = checkup.networks;
  const auto good = std::find_if(networks.begin(), networks.end(), [&](const Network& network) {
    return network.fault.empty() && network.round_trip_us > 0 && !is_slow(network, networks);
  });
  const bool none_works = all(networks, [](const Network& network) { return !network.fault.empty(); });
  for (const auto& network : networks) {
    if (network.fault.empty()) continue;
    const bool avoided = all(checkup.hosts, [&](const Examination& host) { return is_avoided(network, host); });
    findings.push_back(
        {.id = "network-unreachable",
         .severity = none_works ? Severity::kError
                     : avoided  ? Severity::kNote
                                : Severity::kWarning,
         .message = fmt::format("{} does not carry traffic between {}{}", network.label,
                                join_some(network.faulty_hosts), avoided ? "; the settings avoid it" : ""),
         .evidence = {network.fault},
         .remedy = good == networks.end() ? "open the firewall between the hosts, and check their routes and MTU"
                                          : use_only(*good, checkup.hosts.at(0)),
         .hosts = network.faulty_hosts,
         .subject = network.selector});
  }
  Finding local{.id = "name-lookup",
                .message = "a host's own name resolves only to loopback, an address that other hosts cannot connect to",
                .remedy = "in /etc/hosts, give the name the host's address on the cluster's network",
                .subject = "loopback"};
  for (const auto& host : checkup.hosts) {
    const auto is_loopback = [](const std::string& address) { return address.starts_with("127.") || address == "::1"; };
    if (host.addresses_of_name.empty() || !all(host.addresses_of_name, is_loopback)) continue;
    local.hosts.push_back(host.facts.name);
    if (local.evidence.size() < 3) local.evidence.push_back(host.facts.name + ": " + host.addresses_of_name[0]);
  }
  if (checkup.hosts.size() > 1 && !local.hosts.empty()) findings.push_back(local);
  return findings;
}

}  // namespace mpitune
