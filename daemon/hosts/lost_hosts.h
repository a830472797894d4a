// Tells a host that is down from one whose daemon merely does not answer: any kernel accepts or refuses a connection.
#pragma once

#include "common/exchange/membership.h"

namespace mpitune {

struct HostContact {
  std::string host;
  Contact contact;
  MPITUNE_FIELDS(host, contact)
};

// The names of those that give no sign of life, on any of their addresses, within two seconds.
Strings find_lost_hosts(const std::vector<HostContact>& silent);

}  // namespace mpitune
