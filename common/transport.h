// What carries a job's messages. Decisions are made on its parts; its text is for people and for stored files.
#pragma once

#include <string>
#include <vector>

#include "common/fields.h"
#include "common/text.h"

namespace mpitune {

// One level of the software below MPI, such as a pml, a netmod, a library or that library's transports.
struct TransportLayer {
  Strings components;    // mostly one
  bool stacked = false;  // they are layered libfabric providers ("verbs;ofi_rxm"), not used side by side ("sysv+cma")

  // From a name as the MPI or libfabric reports it.
  static TransportLayer named(std::string_view name);
  bool operator==(const TransportLayer&) const = default;
};

// The way that messages take between two ranks. It is empty if it has not been observed.
struct TransportPath {
  std::vector<TransportLayer> layers;  // from the MPI downwards
  Strings devices;                     // network interfaces or RDMA ports, where they are known
  bool inferred = false;               // from the MPI's version and settings, since it cannot be observed
  bool from_trial = false;             // observed in a trial, and not in the job itself

  // A path with one layer for each name.
  static TransportPath through(const Strings& names, Strings on_devices = {});
  // Such as "ch4/ucx/tcp on eth0,eth1" or "shm (inferred)". JSON holds a path in this form.
  [[nodiscard]] std::string text() const;
  // The inverse of text(). It accepts any string, and text() gives that string back.
  static TransportPath parse(std::string_view text);

  bool operator==(const TransportPath&) const = default;
  [[nodiscard]] bool empty() const { return *this == TransportPath(); }
  // Whether some layer has this component. Device names do not count.
  [[nodiscard]] bool uses(std::string_view component) const;
  // Whether the messages go through the kernel's IP stack.
  [[nodiscard]] bool runs_over_ip() const;
};

struct Transport {
  TransportPath intra_node;
  TransportPath inter_node;
  MPITUNE_FIELDS(intra_node, inter_node)

  bool operator==(const Transport&) const = default;

  // Takes the other's path wherever this one has none.
  void fill_gaps_from(const Transport& other);
  // The same, and marks what it takes as `from_trial`.
  void fill_gaps_from_trial(Transport trial);
};

}  // namespace mpitune
