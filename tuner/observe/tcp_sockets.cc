#include "tuner/observe/tcp_sockets.h"

#include <netinet/tcp.h>
#include <sys/stat.h>

#include <map>
#include <set>

#include "common/files.h"
#include "common/sockets.h"
#include "platform/interfaces.h"

namespace mpitune {
namespace {

std::map<ino_t, int> open_sockets() {
  std::map<ino_t, int> sockets;
  for (const auto& name : list_folder("/proc/self/fd")) {
    const auto fd = static_cast<int>(parse_integer(name).value_or(-1));
    if (struct stat status{}; fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode)) sockets.emplace(status.st_ino, fd);
  }
  return sockets;
}

std::map<ino_t, int>& earlier_sockets() {
  static auto* const sockets = new std::map<ino_t, int>;
  return *sockets;
}

std::string end_of(int fd, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_in address{};
  socklen_t size = sizeof address;

  if (ask(fd, reinterpret_cast<sockaddr*>(&address), &size) != 0 || address.sin_family != AF_INET) return "";
  return address_text(address.sin_addr);
}

// MPIs set this on their connections, and few programs do on their own.
bool is_undelayed(int fd) {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &value, &size) == 0 && value != 0;
}

}  // namespace

void remember_open_sockets() { earlier_sockets() = open_sockets(); }

Strings interfaces_of_new_connections(bool to_this_host) {
  std::map<std::string, std::string> names;
  for (const auto& interface : list_interfaces()) names[interface.address] = interface.name;
  std::set<std::string> used;
  for (const auto& [inode, fd] : open_sockets()) {
    if (earlier_sockets().contains(inode) || !is_undelayed(fd)) continue;
    const std::string peer = end_of(fd, getpeername);
    const auto own = names.find(end_of(fd, getsockname));
    if (!peer.empty() && own != names.end() && names.contains(peer) == to_this_host) used.insert(own->second);
  }
  return {used.begin(), used.end()};
}

}  // namespace mpitune
