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

namespace mpitune {

struct ProbeTarget {
  std::string from;  // this host's address
  std::string to;
  int port = 0;
  std::string token;  // what the right host answers
  MPITUNE_FIELDS(from, to, port, token)
};

struct ProbeResult {
  std::string fault;  // empty if the probe passed
  double round_trip_us = 0;
  bool connected = false;  // if so, a closed port cannot be the cause of the fault
  MPITUNE_FIELDS(fault, round_trip_us, connected)
};

// Where a ProbeResponder listens.
struct ProbeAddresses {
  std::map<std::string, int> ports;  // by address
  std::string token;
  MPITUNE_FIELDS(ports, token)

  [[nodiscard]] int port_of(const std::string& address) const {
    return ports.contains(address) ? ports.at(address) : 0;
  }
};

// Listens on each interface for as long as it lives, and echoes the data of any caller that knows its token.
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

// Probes all targets at once, and returns a result for each. A probe fails after `seconds` without an answer.
std::vector<ProbeResult> probe(const std::vector<ProbeTarget>& targets, double seconds);

}  // namespace mpitune
