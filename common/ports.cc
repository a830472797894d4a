#include "common/ports.h"

#include <sys/socket.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "common/error.h"
#include "common/sockets.h"

namespace mpitune {
namespace {

constexpr int kFirstUserPort = 1024;
constexpr int kLastPort = 65535;

std::vector<int> sorted_ports(std::string_view text) {
  std::string ranges(text);
  std::replace(ranges.begin(), ranges.end(), ':', '-');
  std::vector<int> ports = parse_ranges(ranges);
  std::sort(ports.begin(), ports.end());
  ports.erase(std::unique(ports.begin(), ports.end()), ports.end());
  return ports;
}

// A value that is no range is the MPI's to complain of. 0 stands for any port.
std::string ports_or_nothing(const std::string& text) {
  try {
    return normalise_ports(text);
  } catch (const Error&) {
    return "";
  }
}

std::string port_span(int64_t first, int64_t last) {
  return ports_or_nothing(fmt::format("{}-{}", first, std::min<int64_t>(last, kLastPort)));
}

// Nothing if the port is taken or privileged. Port 0 leaves the choice to the kernel.
std::optional<Listener> try_to_listen(const std::string& address, int port) {
  Fd listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!listener) throw_errno("socket");
  const int on = 1;  // the connections of an earlier job may be in TIME-WAIT
  if (port != 0) setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_in own = ip_address(address, port);
  socklen_t size = sizeof own;
  if (bind_to(listener.get(), own) && listen(listener.get(), SOMAXCONN) == 0 &&
      getsockname(listener.get(), reinterpret_cast<sockaddr*>(&own), &size) == 0) {
    return Listener{std::move(listener), ntohs(own.sin_port)};
  }
  if (errno != EADDRINUSE && errno != EACCES) throw_errno("cannot listen on " + address);
  return std::nullopt;
}

}  // namespace

std::string normalise_ports(std::string_view text) {
  const std::vector<int> ports = sorted_ports(text);
  if (ports.empty() || ports.front() < 1 || ports.back() > kLastPort) throw Error("not a range of ports");
  return format_ranges(ports);
}

std::string rank_ports(const Variables& variables) {
  Strings ranges = {ports_or_nothing(value_of(variables, "UCX_TCP_PORT_RANGE"))};
  const auto first = integer_of(variables, "OMPI_MCA_btl_tcp_port_min_v4");
  const auto count = integer_of(variables, "OMPI_MCA_btl_tcp_port_range_v4");
  if (first || count) {
    const int64_t lowest = first.value_or(kFirstUserPort);
    ranges.push_back(port_span(lowest, lowest + count.value_or(kLastPort) - 1));
  }
  if (const auto lowest = integer_of(variables, "FI_TCP_PORT_LOW_RANGE"))
    ranges.push_back(port_span(*lowest, integer_of(variables, "FI_TCP_PORT_HIGH_RANGE").value_or(kLastPort)));
  return ports_or_nothing(join(ranges));
}

std::string launcher_ports(const Variables& variables) {
  for (const char* name : {"OMPI_MCA_oob_tcp_dynamic_ipv4_ports", "PRTE_MCA_oob_tcp_dynamic_ipv4_ports",
                           "PRTE_MCA_prte_dynamic_ipv4_ports", "I_MPI_PORT_RANGE", "MPIR_CVAR_CH3_PORT_RANGE",
                           "MPIR_CVAR_PORT_RANGE", "MPICH_PORT_RANGE", "MPIEXEC_PORTRANGE", "MPIEXEC_PORT_RANGE"}) {
    if (std::string ports = ports_or_nothing(value_of(variables, name)); !ports.empty()) return ports;
  }
  return "";
}

Listener listen_on(const std::string& address, const Ports& ports) {
  const std::vector<int> reserved = sorted_ports(ports.reserved);
  const auto is_reserved = [&](int port) { return std::binary_search(reserved.begin(), reserved.end(), port); };
  if (ports.allowed.empty()) {
    auto listener = try_to_listen(address, 0);
    if (listener && !is_reserved(listener->port)) return std::move(*listener);
  }
  const std::vector<int> allowed =
      sorted_ports(ports.allowed.empty() ? fmt::format("{}-{}", kFirstUserPort, kLastPort) : ports.allowed);
  for (auto port = allowed.rbegin(); port != allowed.rend(); ++port) {
    if (is_reserved(*port)) continue;
    if (auto listener = try_to_listen(address, *port)) return std::move(*listener);
  }
  throw Error(fmt::format("no TCP port{} is free{}", ports.allowed.empty() ? "" : " of " + ports.allowed,
                          reserved.empty() ? "" : " outside the range reserved for the ranks, " + ports.reserved));
}

}  // namespace mpitune
