#include "platform/inspect/process_tree.h"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <map>

#include "common/clock.h"
#include "common/environment.h"
#include "common/files.h"
#include "platform/processes.h"

namespace mpitune {
namespace {

bool has_new_rank(pid_t pid, const Strings& own_environment) {
  return any(split(read_fact(fmt::format("/proc/{}/environ", pid)), {"\0", 1}), [&](const std::string& entry) {
    return starts_with_any(entry, {"PMI_RANK=", "PMI_ID=", "PMIX_RANK=", "OMPI_COMM_WORLD_RANK="}) &&
           !has(own_environment, entry);
  });
}

// Reading all of /proc is slow on a login node, and needed only where the kernel does not list a thread's children.
class Children {
 public:
  Children() : listed_(exists(fmt::format("/proc/self/task/{}/children", getpid()))) {
    for (const auto& name : listed_ ? Strings() : list_folder("/proc")) {
      const auto pid = static_cast<pid_t>(parse_integer(name).value_or(0));
      if (const auto stat = process_stat(pid)) scanned_[stat->parent].push_back(pid);
    }
  }

  std::vector<pid_t> of(pid_t parent) {
    if (!listed_) return scanned_[parent];
    std::vector<pid_t> children;
    for (const auto& thread : list_folder(fmt::format("/proc/{}/task", parent))) {
      for (const auto& child : split(read_fact(fmt::format("/proc/{}/task/{}/children", parent, thread)), " "))
        children.push_back(static_cast<pid_t>(parse_integer(child).value_or(0)));
    }
    return children;
  }

 private:
  bool listed_;
  std::map<pid_t, std::vector<pid_t>> scanned_;
};

Strings open_files_of(pid_t pid) {
  Strings targets;
  for (const auto& fd : list_folder(fmt::format("/proc/{}/fd", pid)))
    targets.push_back(link_target(fmt::format("/proc/{}/fd/{}", pid, fd)));
  return targets;
}

int port_in(const std::string& endpoint) {
  return static_cast<int>(parse_integer(endpoint.substr(endpoint.find(':') + 1), 16).value_or(0));
}

// An IPv6 socket spells an IPv4 address with a prefix, which would hide that it is another socket's peer.
std::string unmapped(const std::string& endpoint) {
  constexpr std::string_view kMapped = "0000000000000000FFFF0000";
  return endpoint.starts_with(kMapped) ? endpoint.substr(kMapped.size()) : endpoint;
}

}  // namespace

ProcessTree read_process_tree(pid_t root) {
  const Strings own_environment = assignments(current_environment());
  Children children;
  ProcessTree tree;
  std::vector<pid_t> pids = {root};
  for (size_t next = 0; next < pids.size(); ++next) {
    const pid_t pid = pids[next];
    const auto stat = process_stat(pid);
    if (!stat || stat->state == 'Z') continue;
    // Reading the environment of a process that is stuck in the kernel can block, too.
    const bool is_rank = stat->state != 'D' && has_new_rank(pid, own_environment);
    tree.push_back({pid, stat->parent, stat->name, stat->state, is_rank});
    append(pids, children.of(pid));
  }
  return tree;
}

TcpSockets read_tcp_sockets(const ProcessTree& tree) {
  std::map<std::string, pid_t> owners;
  for (const auto& process : tree) {
    for (const auto& target : open_files_of(process.pid)) owners.emplace(target, process.pid);
  }
  for (const auto& target : open_files_of(getpid())) owners.erase(target);
  TcpSockets sockets;
  for (const char* table : {"tcp", "tcp6"}) {
    std::ifstream rows(fmt::format("/proc/{}/net/{}", tree.empty() ? getpid() : tree.front().pid, table));
    for (std::string row; std::getline(rows, row);) {
      const Strings cells = split(row, " ");  // number, local, remote, state, and the inode in the tenth
      if (cells.size() < 10) continue;
      const auto owner = owners.find(fmt::format("socket:[{}]", cells[9]));
      const bool listens = cells[3] == "0A";
      if (owner == owners.end() || (!listens && cells[3] != "01")) continue;
      sockets.push_back(
          {owner->second, unmapped(cells[1]), unmapped(cells[2]), port_in(cells[1]), port_in(cells[2]), listens});
    }
  }
  return sockets;
}

void end_process_tree(pid_t root) {
  // A process may lose its parent on the way, and its id may then be reused.
  std::map<pid_t, std::string> members;
  const auto lives = [](const auto& member) {
    return process_is_alive(member.first) && process_identity(member.first) == member.second;
  };
  for (const int number : {SIGTERM, SIGKILL}) {
    for (const auto& process : read_process_tree(root)) members.emplace(process.pid, process_identity(process.pid));
    for (const auto& member : members) {
      if (lives(member)) kill(member.first, number);
    }
    Stopwatch waited;
    for (Backoff backoff; waited.seconds() < 1 && any(members, lives);) backoff.pause();
  }
}

}  // namespace mpitune
