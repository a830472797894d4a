// Direct probes: plain TCP between the job's own hosts, on each network, without any MPI.
#pragma once

#include <map>
#include <string>
#include <thread>
#include <vector>

#include "common/fd.h"
#include "common/fields.h"
#include "common/ports.h"
#include "platform/interfaces.h"
#include "tuner/policy/networks.h"

namespace mpitune {

struct ProbeTarget {
  std::string from;  // this host's address
  std::string to;
  int port = 0;
  std::string token;  // what the right host answers
  MPITUNE_FIELDS(from, to, port, token)
};

struct ProbeResult {
  std::string fault;
  double round_trip_us = 0;
  bool connected = false;  // so a fault is not that of a closed port
  MPITUNE_FIELDS(fault, round_trip_us, connected)
};

struct ProbeAddresses {
  std::map<std::string, int> ports;  // by address
  std::string token;
  MPITUNE_FIELDS(ports, token)

  [[nodiscard]] int port_of(const std::string& address) const {
    return ports.contains(address) ? ports.at(address) : 0;
  }
};

// Echoes for those who know its token, for as long as it lives.
class ProbeResponder {
 public:
  explicit ProbeResponder(const std::vector<Interface>& interfaces, const Ports& ports = {});
  ProbeResponder(const ProbeResponder&) = delete;
  ProbeResponder& operator=(const ProbeResponder&) = delete;
  ~ProbeResponder();

  [[nodiscard]] const ProbeAddresses& addresses() const { return addresses_; }

 private:
  void respond();

  ProbeAddresses addresses_;
  std::vector<Fd> listeners_;
  std::pair<Fd, Fd> stop_ = socket_pair();
  std::thread thread_;
};

// Each host probes the next, round a ring, on each network that is not ruled out already.
std::vector<ProbeTarget> targets_on_next_host(const Networks& networks, size_t host, const ProbeAddresses& next);
// All at once, each within `seconds` of silence.
std::vector<ProbeResult> probe(const std::vector<ProbeTarget>& targets, double seconds);

}  // namespace mpitune
