// Keeps a trial's TCP ports out of TIME-WAIT. Open MPI binds without SO_REUSEADDR, so where a firewall leaves it only a
// few ports, the next trial and the real init would find none for a minute.
//
// The trial program exports these three functions of libc, and so sees the MPI's calls to them. An accepted socket has
// its listener's options.
#include "tools/trial/ports.h"

#include <dlfcn.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

namespace mpitune {
namespace {

bool freeing_ports = false;
std::array<std::atomic<bool>, 65536> was_opened_here{};  // by descriptor: not accepted

void set_reset_on_close(int socket, bool reset) {
  const linger option{reset ? 1 : 0, 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, &option, sizeof option);
}

void after_opening(int socket, int domain, int type) {
  if (!freeing_ports || socket < 0 || (domain != AF_INET && domain != AF_INET6) ||
      (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM)
    return;
  if (socket < std::ssize(was_opened_here)) was_opened_here[socket] = true;
  // For the sockets that are open when the trial is killed.
  set_reset_on_close(socket, true);
  // For those that the MPI closes: the kernel drops the connection once the peer has acknowledged its end.
  const int never = -1;
  setsockopt(socket, IPPROTO_TCP, TCP_LINGER2, &never, sizeof never);
}

// Both ends drop a crossed connection at once, and nothing keeps a simultaneous close out of TIME-WAIT. So the end that
// has the listening port lets the other go first.
void await_peers_close(int descriptor) {
  constexpr int kPatienceMs = 20;
  if (descriptor < 0 || descriptor >= std::ssize(was_opened_here) || was_opened_here[descriptor]) return;
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 || info.tcpi_state != TCP_ESTABLISHED) return;
  pollfd peer{descriptor, POLLRDHUP, 0};
  poll(&peer, 1, kPatienceMs);
}

// A reset would lose what is not yet sent, and an MPI takes it for a fault when it drops one of two crossed
// connections.
void before_closing(int descriptor) {
  if (!freeing_ports) return;
  const int error = errno;
  await_peers_close(descriptor);
  if (descriptor >= 0 && descriptor < std::ssize(was_opened_here)) was_opened_here[descriptor] = false;
  set_reset_on_close(descriptor, false);
  errno = error;
}

}  // namespace

void free_ports_at_once() { freeing_ports = true; }

}  // namespace mpitune

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's own names are reserved ones
#pragma GCC visibility push(default)

int socket(int domain, int type, int protocol) noexcept {
  const int opened = reinterpret_cast<int (*)(int, int, int)>(dlsym(RTLD_NEXT, "socket"))(domain, type, protocol);
  mpitune::after_opening(opened, domain, type);
  return opened;
}

int shutdown(int socket, int how) noexcept {
  if (mpitune::freeing_ports && how != SHUT_RD) mpitune::await_peers_close(socket);
  return static_cast<int>(syscall(SYS_shutdown, socket, how));
}

int close(int descriptor) {
  // Looked up once: a forked child closes descriptors, and may not enter the loader.
  static const auto next = reinterpret_cast<int (*)(int)>(dlsym(RTLD_NEXT, "close"));
  mpitune::before_closing(descriptor);
  return next(descriptor);
}

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
