// This host's IPv4 interfaces.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/fields.h"

namespace mpitune {

struct Interface {
  std::string name;
  std::string address;
  int prefix = 32;
  MPITUNE_FIELDS(name, address, prefix)

  [[nodiscard]] bool is_loopback() const { return address.starts_with("127."); }
  // "10.1.0.0/24"
  [[nodiscard]] std::string subnet() const;
  // Whether a list of names and subnets, such as "eth0,10.1.0.0/16", has it.
  [[nodiscard]] bool is_in(std::string_view selector) const;
};

// Those that are up.
std::vector<Interface> list_interfaces();

}  // namespace mpitune
