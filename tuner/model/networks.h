// Which interfaces of different hosts belong together, and what direct probes found out about them.
#pragma once

#include <string>
#include <vector>

#include "platform/host.h"

namespace mpitune {

struct Network {
  std::string selector;  // for Interface::is_in; it picks this network's interface on every host
  std::string label;     // the interface's name if all hosts agree on it
  Strings addresses;     // one a host
  std::string fault;     // why it is ruled out
  Strings faulty_hosts;
  double round_trip_us = 0;
  MPITUNE_FIELDS(selector, label, addresses, fault, faulty_hosts, round_trip_us)
};
using Networks = std::vector<Network>;

// The networks that reach every host: by subnet, else by name, else the one interface that each host has left.
// A network on which two hosts have one address, as a container bridge does, comes back ruled out.
Networks find_networks(const std::vector<HostFacts>& hosts);

// Many times slower than the best, beyond any noise.
bool is_slow(const Network& network, const Networks& networks);
// Whether some networks passed their probes and others failed. If all fail, a firewall may only be blocking the probes'
// ports.
bool probes_discriminate(const Networks& networks);
// Says of each network whether it works, is slow or fails. A cached decision holds only while this stays the same.
std::string probe_signature(const Networks& networks);

}  // namespace mpitune
