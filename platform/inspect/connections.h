// The IPv4 TCP connections of this host, from /proc.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace mpitune {

struct Connection {
  std::string local;  // an address
  std::string remote;
  int remote_port = 0;
  bool is_established = false;
  bool is_unanswered = false;  // its SYN has been sent three times or more
  std::string inode;
};
using Connections = std::vector<Connection>;

// From the text of /proc/net/tcp: those that are established or unanswered.
Connections parse_connections(std::string_view table);
Connections read_connections();
// Leaves out the unanswered ones of other processes.
Connections without_others_attempts(Connections connections, pid_t pid);

}  // namespace mpitune
