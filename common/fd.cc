#include "common/fd.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cmath>

#include "common/clock.h"
#include "common/error.h"

namespace mpitune {
namespace {

template <class Write>
void write_with(std::string_view bytes, Write write_some) {
  while (!bytes.empty()) {
    const ssize_t written = write_some(bytes);
    if (written < 0 && errno != EINTR) throw_errno("cannot write");
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

}  // namespace

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("socketpair");
  return {Fd(ends[0]), Fd(ends[1])};
}

bool wait_readable(int fd, double seconds) {
  const PlannedWait planned(seconds);
  pollfd wanted{fd, POLLIN, 0};
  return poll(&wanted, 1, static_cast<int>(std::ceil(seconds * 1e3))) > 0;
}

void write_all(int fd, std::string_view bytes) {
  write_with(bytes, [fd](std::string_view rest) { return write(fd, rest.data(), rest.size()); });
}

void send_all(int socket, std::string_view bytes) {
  write_with(bytes, [socket](std::string_view rest) { return send(socket, rest.data(), rest.size(), MSG_NOSIGNAL); });
}

}  // namespace mpitune
