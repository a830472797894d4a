#include "tuner/trial/prober.h"

#include <netinet/tcp.h>
#include <poll.h>

#include <future>
#include <system_error>

#include "common/clock.h"
#include "common/error.h"
#include "common/hash.h"
#include "common/process.h"
#include "common/sockets.h"

namespace mpitune {
namespace {

// Every blocking call on it, connect included, gives up after `seconds`.
void configure(int socket, double seconds) {
  const auto microseconds = static_cast<long>(seconds * 1e6);
  const timeval limit{microseconds / 1'000'000, microseconds % 1'000'000};
  const int on = 1;
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Fd bound_socket(const std::string& address) {
  Fd result(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // Not an Error, which would be reported as a fault of the network.
  if (!result) throw std::system_error(errno, std::generic_category(), "no socket for a probe");
  if (!bind_to(result.get(), ip_address(address, 0))) throw_errno("bind to " + address);
  return result;
}

std::string receive(int socket, size_t size) {
  std::string bytes(size, '\0');
  size_t filled = 0;
  // The time limit is for each piece, so a slow link passes.
  for (ssize_t count = 0; filled < size && (count = recv(socket, &bytes[filled], size - filled, 0)) > 0;)
    filled += static_cast<size_t>(count);
  bytes.resize(filled);
  return bytes;
}

void echo(const Fd& peer, const std::string& token) {
  configure(peer.get(), 2);
  if (receive(peer.get(), token.size()) != token) return;
  send_all(peer.get(), token);
  std::array<char, 16384> bytes;
  for (ssize_t count = 0; (count = recv(peer.get(), bytes.data(), bytes.size(), 0)) > 0;) {
    send_all(peer.get(), {bytes.data(), static_cast<size_t>(count)});
  }
}

ProbeResult probe_one(const ProbeTarget& target, double seconds) {
  bool connected = false;
  try {
    const Fd socket = bound_socket(target.from);
    configure(socket.get(), seconds);
    // This side closes first, and its port, which may lie in the MPI's range, would stay in TIME-WAIT.
    const linger reset{1, 0};
    setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    if (!connect_to(socket.get(), ip_address(target.to, target.port))) {
      throw Error(errno == EINPROGRESS ? "no answer" : std::generic_category().message(errno));
    }
    connected = true;
    const auto round_trip = [&](const std::string& bytes, const char* otherwise) {
      const double start = now_seconds();
      send_all(socket.get(), bytes);
      if (receive(socket.get(), bytes.size()) != bytes) throw Error(otherwise);
      return (now_seconds() - start) * 1e6;
    };
    double best = round_trip(target.token, "it connects, but no data passes");
    for (int round = 0; round < 8; ++round) best = std::min(best, round_trip("x", "the connection broke"));
    round_trip(std::string(size_t{32} << 10U, 'x'), "large packets are lost, as when MTUs differ");
    return {.round_trip_us = best, .connected = true};
  } catch (const Error& error) {
    return {.fault = error.what(), .connected = connected};
  }
}

}  // namespace

ProbeResponder::ProbeResponder(const std::vector<Interface>& interfaces, const Ports& ports)
    : addresses_{.token = random_token()} {
  for (const auto& interface : interfaces) {
    try {
      Listener listener = listen_on(interface.address, ports);
      addresses_.ports[interface.address] = listener.port;
      listeners_.push_back(std::move(listener.socket));
    } catch (const Error&) {
      // The probe of that address then fails, as an MPI would.
    }
  }
  thread_ = start_quiet_thread([this] { respond(); });
}

ProbeResponder::~ProbeResponder() {
  stop_.first.reset();
  thread_.join();
}

void ProbeResponder::respond() {
  std::vector<pollfd> inputs = {{stop_.second.get(), POLLIN, 0}};
  for (const auto& listener : listeners_) inputs.push_back({listener.get(), POLLIN, 0});
  while (poll(inputs.data(), inputs.size(), -1) > 0 && inputs[0].revents == 0) {
    for (const auto& input : inputs) {
      const int peer = input.revents != 0 ? accept4(input.fd, nullptr, nullptr, SOCK_CLOEXEC) : -1;
      if (peer >= 0) start_quiet_thread([peer, token = addresses_.token] { echo(Fd(peer), token); }).detach();
    }
  }
}

std::vector<ProbeResult> probe(const std::vector<ProbeTarget>& targets, double seconds) {
  std::vector<std::future<ProbeResult>> running;
  running.reserve(targets.size());
  for (const auto& target : targets) running.push_back(std::async(std::launch::async, probe_one, target, seconds));
  std::vector<ProbeResult> results;
  results.reserve(targets.size());
  for (auto& one : running) results.push_back(one.get());
  return results;
}

}  // namespace mpitune
