#include "tools/doctor/visit.h"

#include <fcntl.h>
#include <poll.h>

#include "common/channel.h"
#include "common/clock.h"
#include "common/hash.h"
#include "common/sockets.h"
#include "tools/doctor/examine.h"
#include "tuner/trial/prober.h"

namespace mpitune {
namespace {

constexpr std::string_view kPieceMark = "mpitune-doctor ";
constexpr size_t kPieceBytes = 700;
// The doctor closes the connection when it is done, so this matters only if its host has gone.
constexpr double kLongestVisit = 600;

Fd begin_call(const std::string& address, int port) {
  Fd call(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!connect_to(call.get(), ip_address(address, port)) && errno != EINPROGRESS) return {};
  return call;
}

bool is_answered(const Fd& call, const std::string& password, const std::string& token, double seconds) {
  fcntl(call.get(), F_SETFL, 0);
  std::string answer(token.size(), '\0');
  return send(call.get(), password.data(), password.size(), MSG_NOSIGNAL) == std::ssize(password) &&
         wait_readable(call.get(), seconds) && recv(call.get(), answer.data(), answer.size(), MSG_DONTWAIT) > 0 &&
         answer == token;
}

// Tries all of the doctor's addresses at once, since any may be firewalled.
Fd call_doctor(const VisitOrder& order, const std::string& password) {
  const std::vector<Interface> own = list_interfaces();
  std::vector<Fd> calls;
  std::vector<pollfd> pending;
  for (const auto& address : order.addresses) {
    // On another host, loopback and a container bridge's address lead to that host itself.
    const bool is_own = any(own, [&](const Interface& interface) { return interface.address == address; });
    if (is_own && order.host != host_name({})) continue;
    pending.push_back({calls.emplace_back(begin_call(address, order.port)).get(), POLLOUT, 0});
  }
  const double seconds = order.options.seconds / 2;
  const auto is_open = [](const pollfd& call) { return call.fd >= 0; };
  while (any(pending, is_open) && poll(pending.data(), pending.size(), static_cast<int>(seconds * 1000)) > 0) {
    for (size_t i = 0; i < pending.size(); ++i) {
      if (pending[i].revents == POLLOUT && is_answered(calls[i], password, order.token, seconds))
        return std::move(calls[i]);
      if (pending[i].revents != 0) pending[i].fd = -1;
    }
  }
  return {};
}

// Whichever rank binds the abstract name first examines the host.
Fd claim_host(const std::string& token, const std::string& host) {
  Fd claim(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return bind_to(claim.get(), abstract_address("mpitune-doctor-" + digest(token + host))) ? std::move(claim) : Fd();
}

void tell(const Channel& doctor, const std::string& type, const Json& body) {
  if (doctor.fd() >= 0) return doctor.send(type, body);
  for (const auto& piece : to_pieces(random_token().substr(0, 12), type + " " + dump(body))) {
    write_all(STDOUT_FILENO, piece + "\n");
    sleep_seconds(0.01);
  }
}

std::string own_password() {
  std::string password = value_of(current_environment(), kPasswordVariable);
  if (password.empty()) {
    password = random_token();
    tell(Channel(), "password", password);
  }
  return password;
}

}  // namespace

void pay_visit(const std::string& hex_order) {
  const auto order = decode<VisitOrder>(from_hex(hex_order));
  const RankPlace place = own_place();
  const Fd claim = claim_host(order.token, place.host);
  Channel doctor(call_doctor(order, own_password()));
  try {
    tell(doctor, "place", place);
    if (!claim) return;
    const Examination host = examine_host(order.options);
    if (doctor.fd() < 0) return tell(doctor, "examination", {{"host", host}});
    const ProbeResponder responder(host.facts.interfaces, probe_ports(order.options, host.rank_ports));
    tell(doctor, "examination", {{"host", host}, {"probe", responder.addresses()}});
    const auto targets = doctor.expect("targets", kLongestVisit).get<std::vector<ProbeTarget>>();
    tell(doctor, "probed", probe(targets, order.options.seconds / 3));
    doctor.receive(kLongestVisit);  // the others may still be probing this host
  } catch (const ChannelClosed&) {
    // The doctor has all that it wants.
  }
}

Ports probe_ports(const DoctorOptions& options, const std::string& ports_of_ranks) {
  const bool borrows = options.ports.empty() && !ports_of_ranks.empty();
  return {borrows ? options.launcher_ports : options.ports, ports_of_ranks};
}

Strings to_pieces(const std::string& sender, const std::string& message) {
  const std::string hex = to_hex(message);
  Strings pieces;
  for (size_t start = 0; start < hex.size(); start += kPieceBytes) {
    pieces.push_back(
        fmt::format("{}{} {} {} {}", kPieceMark, sender, start, hex.size(), hex.substr(start, kPieceBytes)));
  }
  return pieces;
}

bool PieceCollector::is_piece(std::string_view line) { return contains(line, kPieceMark); }

std::optional<std::string> PieceCollector::add(std::string_view line) {
  // A launcher may put the rank before it.
  const Strings words = split(line.substr(std::min(line.find(kPieceMark), line.size())), " ");
  if (words.size() != 5 || words[4].find_first_not_of("0123456789abcdef") != std::string::npos) return std::nullopt;
  std::string& hex = begun_[words[1]];
  if (parse_integer(words[2]) != std::ssize(hex)) return std::nullopt;
  hex += words[4];
  if (parse_integer(words[3]) != std::ssize(hex)) return std::nullopt;
  return from_hex(begun_.extract(words[1]).mapped());
}

}  // namespace mpitune
