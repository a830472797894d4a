// Which TCP ports mpitune may listen on, and listening on one of them.
#pragma once

#include <string>

#include "common/environment.h"
#include "common/fd.h"
#include "common/fields.h"

namespace mpitune {

// Each is a list of ranges, such as "20000-20099,20200".
struct Ports {
  std::string allowed;   // MPITUNE_PORTS; empty for any
  std::string reserved;  // what the MPI was given for its ranks
  MPITUNE_FIELDS(allowed, reserved)
};

// The usual spelling of "LOW-HIGH", "LOW:HIGH" or a list of those. Throws unless all are ports.
std::string normalise_ports(std::string_view text);
// The ranges that these variables give to the ranks of any MPI, and to its launcher. Empty if there are none.
std::string rank_ports(const Variables& variables);
std::string launcher_ports(const Variables& variables);

struct Listener {
  Fd socket;
  int port = 0;
};

// Takes the highest free port that is allowed, since launchers begin at the lowest. Throws if there is none.
Listener listen_on(const std::string& address, const Ports& ports);

}  // namespace mpitune
