#include "daemon/hosts/lost_hosts.h"

#include <poll.h>

#include "common/clock.h"
#include "common/sockets.h"
#include "daemon/overlay/sockets.h"

namespace mpitune {

Strings find_lost_hosts(const std::vector<HostContact>& silent) {
  constexpr double kSignOfLifeWithin = 2;
  const Contact own = own_addresses();
  std::vector<std::pair<size_t, Fd>> calls;
  std::vector<bool> is_alive(silent.size(), true);
  for (size_t host = 0; host < silent.size(); ++host) {
    const Contact& contact = silent[host].contact;
    for (const auto& address : contact.port != 0 ? addresses_to_try(contact, own) : Strings()) {
      Fd call(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
      if (call && (connect_to(call.get(), ip_address(address, contact.port)) || errno == EINPROGRESS)) {
        calls.emplace_back(host, std::move(call));
        is_alive[host] = false;
      } else if (errno == ECONNREFUSED) {
        std::erase_if(calls, [&](const auto& one) { return one.first == host; });
        is_alive[host] = true;
        break;
      }
    }
  }
  for (Stopwatch waited; !calls.empty() && waited.seconds() < kSignOfLifeWithin; sleep_seconds(0.02)) {
    std::erase_if(calls, [&](const auto& call) {
      pollfd done{call.second.get(), POLLOUT, 0};
      if (poll(&done, 1, 0) == 0) return static_cast<bool>(is_alive[call.first]);
      int error = 0;
      socklen_t size = sizeof error;
      getsockopt(done.fd, SOL_SOCKET, SO_ERROR, &error, &size);
      if (error == 0 || error == ECONNREFUSED) is_alive[call.first] = true;
      return true;
    });
  }
  Strings lost;
  for (size_t host = 0; host < silent.size(); ++host) {
    if (!is_alive[host]) lost.push_back(silent[host].host);
  }
  return lost;
}

}  // namespace mpitune
