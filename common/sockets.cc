#include "common/sockets.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <array>

#include "common/error.h"

namespace mpitune {

sockaddr_in ip_address(const std::string& address, int port) {
  sockaddr_in result{.sin_family = AF_INET, .sin_port = htons(static_cast<uint16_t>(port))};
  inet_pton(AF_INET, address.c_str(), &result.sin_addr);
  return result;
}

std::string address_text(in_addr address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET, &address, text.data(), text.size());
}

sockaddr_un abstract_address(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

int listen_on_any_port(int socket) {
  sockaddr_in own{};
  socklen_t size = sizeof own;
  if (listen(socket, SOMAXCONN) != 0 || getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size) != 0)
    throw_errno("cannot listen on a TCP port");
  return ntohs(own.sin_port);
}

std::optional<pid_t> peer_of_this_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid()) return std::nullopt;
  return peer.pid;
}

}  // namespace mpitune
