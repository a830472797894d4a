// The hosts of a job form a ring, in which each probes the next on every network. This file says what a host must
// probe, and what the results mean. It is pure: prober.h does the I/O.
#pragma once

#include <functional>

#include "tuner/model/networks.h"
#include "tuner/trial/prober.h"

namespace mpitune {

// What every host is told of a network. It does not grow with the number of hosts.
struct RingNetwork {
  std::string selector;
  bool is_probed = true;  // one that is ruled out already is not, but still accounts for one interface of each host
  MPITUNE_FIELDS(selector, is_probed)
};
using ProbePlan = std::vector<RingNetwork>;

// `networks` are from find_networks.
ProbePlan plan_probes(const Networks& networks);

inline size_t next_in_ring(size_t host, size_t hosts) { return (host + 1) % hosts; }

// One target for each probed network, in the plan's order, between the same addresses that find_networks chose. It
// throws if one of the two hosts has no interface for a network of the plan.
std::vector<ProbeTarget> probe_targets(const ProbePlan& plan, const std::vector<Interface>& own_interfaces,
                                       const std::vector<Interface>& next_interfaces,
                                       const ProbeAddresses& next_responder);

struct HostProbes {
  std::string host;
  std::vector<ProbeResult> results;  // in the order of its targets; a missing result counts as a failure
};

struct FailedProbe {
  size_t network = 0;  // an index into the Networks
  size_t from = 0;     // places in the ring
  size_t to = 0;
  ProbeResult result;
};

// How a network's `fault` and `faulty_hosts` describe the probes that failed on it.
enum class FaultDetail {
  kFirstPair,  // "no answer", and the two hosts of the first
  kAllHosts,   // "from a to b: no answer", and the hosts of all of them
};

// Gives each probed network its slowest round trip, and a fault if a probe failed on it. `ring` has every host, in
// order. A failure that `is_inconclusive` is returned instead, and leaves its network without a round trip time.
std::vector<FailedProbe> fold_probe_results(Networks& networks, const std::vector<HostProbes>& ring, FaultDetail detail,
                                            const std::function<bool(const FailedProbe&)>& is_inconclusive = {});

}  // namespace mpitune
