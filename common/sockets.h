// Socket addresses, without the casts.
#pragma once

#include <netinet/in.h>
#include <sys/un.h>

#include <optional>
#include <string>

namespace mpitune {

sockaddr_in ip_address(const std::string& address, int port);
std::string address_text(in_addr address);
// A Unix socket's name that is no file, and so leaves nothing behind.
sockaddr_un abstract_address(const std::string& name);

// Both return whether they succeeded, and leave the cause in errno.
template <class Address>
bool bind_to(int socket, const Address& address) {
  return bind(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

template <class Address>
bool connect_to(int socket, const Address& address) {
  return connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

// Makes a TCP socket listen, and returns the port that it has got. Throws if that fails.
int listen_on_any_port(int socket);

// The process at the other end of a Unix socket, if it runs as this user.
std::optional<pid_t> peer_of_this_user(int socket);

}  // namespace mpitune
