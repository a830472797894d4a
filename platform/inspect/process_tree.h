// A launcher's processes and their TCP connections, from /proc.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "common/text.h"

namespace mpitune {

struct TreeProcess {
  pid_t pid = 0;
  pid_t parent = 0;
  std::string name;  // as the kernel has it: at most 15 bytes
  char state = 'S';
  bool is_rank = false;  // its environment gives it a place in a job, and not the one that we have ourselves
};
// Parents come before their children.
using ProcessTree = std::vector<TreeProcess>;

struct TcpSocket {
  pid_t owner = 0;
  std::string local;  // address and port, in the kernel's spelling
  std::string remote;
  int local_port = 0;
  int remote_port = 0;
  bool listens = false;  // else it is connected
};
using TcpSockets = std::vector<TcpSocket>;

ProcessTree read_process_tree(pid_t root);
// Without those that the tree has inherited from us.
TcpSockets read_tcp_sockets(const ProcessTree& tree);
// SIGTERM lets a launcher remove its files and daemons; a second later comes SIGKILL. `root` is an unreaped child.
void end_process_tree(pid_t root);

}  // namespace mpitune
