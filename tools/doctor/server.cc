#include "tools/doctor/server.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/ports.h"
#include "tuner/trial/probe_ring.h"

namespace mpitune {
namespace {

constexpr const char* kNamePorts = "set MPITUNE_PORTS to a few open TCP ports that the ranks do not use";

}  // namespace

DoctorServer::DoctorServer(const DoctorOptions& options, const std::string& ports_of_ranks, Checkup& checkup)
    : checkup_(checkup), order_{.options = options, .host = host_name({}), .token = random_token()} {
  try {
    Listener listener =
        listen_on("0.0.0.0", {options.ports.empty() ? options.launcher_ports : options.ports, ports_of_ranks});
    listener_ = std::move(listener.socket);
    fcntl(listener_.get(), F_SETFL, O_NONBLOCK);
    order_.port = listener.port;
    for (const auto& interface : list_interfaces()) order_.addresses.push_back(interface.address);
  } catch (const Error& error) {
    why_not_listening_ = error.what();  // the ranks answer through the launcher's output
  }
}

// If so, a connection that fails says nothing about those of the ranks.
bool DoctorServer::may_have_closed_ports() const {
  return order_.options.ports.empty() &&
         any(checkup_.hosts, [](const Examination& host) { return !host.rank_ports.empty(); });
}

void DoctorServer::take(const std::string& type, const Json& body, Visitor& visitor) {
  if (type == "password") passwords_.insert(body.get<std::string>());
  if (type == "place") checkup_.ranks.push_back(body.get<RankPlace>());
  if (type == "probed") visitor.probed = body.get<std::vector<ProbeResult>>();
  if (type != "examination") return;
  auto host = body.at("host").get<Examination>();
  // Ranks in network namespaces of their own each take themselves for the first.
  if (any(checkup_.hosts, [&](const Examination& other) { return other.facts.name == host.facts.name; })) return;
  visitor.host = host.facts.name;
  visitor.interfaces = host.facts.interfaces;
  visitor.probe = body.value("probe", ProbeAddresses());
  checkup_.hosts.push_back(std::move(host));
}

// A call may come sooner than the output that tells its password.
void DoctorServer::admit(Visitor& visitor) const {
  if (!visitor.stranger || !passwords_.contains(visitor.password)) return;
  Fd caller = std::move(visitor.stranger);
  try {
    send_all(caller.get(), order_.token);
  } catch (const Error&) {
    return;  // it has given up waiting
  }
  visitor.channel = Channel(std::move(caller));
}

bool DoctorServer::listen_to(Visitor& visitor) {
  if (visitor.stranger) {
    const bool has_spoken = !visitor.password.empty();
    visitor.password.resize(password_.size());
    if (has_spoken || recv(visitor.stranger.get(), visitor.password.data(), password_.size(), MSG_DONTWAIT) <= 0)
      visitor.stranger.reset();
    return false;
  }
  bool heard = false;
  try {
    for (; const auto message = visitor.channel.receive(0); heard = true) take(message->type, message->body, visitor);
  } catch (const std::exception&) {
    visitor.channel = Channel();
  }
  return heard;
}

bool DoctorServer::read_output(Fd& output) {
  std::array<char, 65536> bytes;
  const ssize_t count = read(output.get(), bytes.data(), bytes.size());
  if (count > 0) partial_line_.append(bytes.data(), static_cast<size_t>(count));
  if (count <= 0) output.reset();
  if (count <= 0 && !partial_line_.empty()) partial_line_ += '\n';
  bool heard = false;
  for (size_t end = 0; (end = partial_line_.find('\n')) != std::string::npos; partial_line_.erase(0, end + 1)) {
    const std::string_view line(partial_line_.data(), end + 1);
    if (!PieceCollector::is_piece(line)) {
      print_to_stderr(line);
    } else if (const auto message = pieces_.add(line)) {
      Visitor by_output;
      const size_t space = message->find(' ');
      const std::string type = message->substr(0, space);
      take(type, parse_json(message->substr(space + 1)), by_output);
      heard |= type != "password";
    }
  }
  return heard;
}

bool DoctorServer::serve(Fd& output, double seconds) {
  visitors_.remove_if([](const Visitor& one) { return !one.stranger && one.channel.fd() < 0 && one.host.empty(); });
  std::vector<pollfd> inputs = {{listener_.get(), POLLIN, 0}, {output.get(), POLLIN, 0}};
  for (const auto& visitor : visitors_)
    inputs.push_back({visitor.stranger ? visitor.stranger.get() : visitor.channel.fd(), POLLIN, 0});
  poll(inputs.data(), inputs.size(), static_cast<int>(seconds * 1000));
  bool heard = inputs[1].revents != 0 && read_output(output);
  auto input = inputs.begin() + 2;
  for (auto& visitor : visitors_) {
    heard |= (input++)->revents != 0 && listen_to(visitor);
    admit(visitor);
  }
  while (Fd caller{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)})
    visitors_.emplace_back().stranger = std::move(caller);
  return heard;
}

bool DoctorServer::has_heard_all() const {
  const auto& ranks = checkup_.ranks;
  if (ranks.empty() || ranks[0].ranks == 0 || std::ssize(ranks) < ranks[0].ranks) return false;
  std::set<std::string> hosts;
  for (const auto& place : ranks) hosts.insert(place.host);
  return checkup_.hosts.size() >= hosts.size();
}

std::vector<DoctorServer::Visitor*> DoctorServer::visitors_in_ring() {
  std::vector<Visitor*> ring;
  std::vector<HostFacts> facts;
  Finding cut_off{
      .id = "check-failed",
      .severity = may_have_closed_ports() || !listener_ ? Severity::kNote : Severity::kWarning,
      .evidence = {listener_ ? fmt::format("the doctor listens on TCP port {}", order_.port) : why_not_listening_},
      .remedy = fmt::format("{}, or run the doctor on one of the hosts", kNamePorts),
      .subject = "networks"};
  for (const auto& host : checkup_.hosts) {
    const auto visitor = std::find_if(visitors_.begin(), visitors_.end(), [&](const Visitor& one) {
      return one.host == host.facts.name && one.channel.fd() >= 0;
    });
    if (visitor == visitors_.end()) {
      cut_off.hosts.push_back(host.facts.name);
    } else {
      ring.push_back(&*visitor);
      facts.push_back(host.facts);
    }
  }
  cut_off.message = fmt::format("the networks of {} were not probed: no connection from there reaches {}",
                                join_some(cut_off.hosts), order_.host);
  if (!cut_off.hosts.empty() && checkup_.hosts.size() > 1) checkup_.found_on_the_way.push_back(cut_off);
  checkup_.networks = find_networks(facts);
  return ring;
}

void DoctorServer::note_probes(const std::vector<Visitor*>& ring) {
  Finding unknown{.id = "check-failed", .severity = Severity::kNote, .remedy = kNamePorts, .subject = "ports"};
  std::vector<HostProbes> probes;
  probes.reserve(ring.size());
  for (const Visitor* visitor : ring)
    probes.push_back({visitor->host, visitor->probed.value_or(std::vector<ProbeResult>())});
  const auto port_of = [&](const FailedProbe& failed) {
    return ring[failed.to]->probe.port_of(checkup_.networks[failed.network].addresses[failed.to]);
  };
  const auto may_be_a_closed_port = [&](const FailedProbe& failed) {
    return !failed.result.connected && (port_of(failed) == 0 || may_have_closed_ports());
  };
  Strings not_probed;
  for (const auto& failed :
       fold_probe_results(checkup_.networks, probes, FaultDetail::kAllHosts, may_be_a_closed_port)) {
    const std::string& label = checkup_.networks[failed.network].label;
    if (has(not_probed, label)) continue;
    not_probed.push_back(label);
    const std::string way = fmt::format("from {} to {}", ring[failed.from]->host, ring[failed.to]->host);
    const int port = port_of(failed);
    unknown.evidence.push_back(port == 0 ? way + ": no port was free"
                                         : fmt::format("{}, port {}: {}", way, port, failed.result.fault));
  }
  unknown.message =
      fmt::format("{} could not be probed: the doctor knows of no open port there", join_some(not_probed));
  if (!not_probed.empty()) checkup_.found_on_the_way.push_back(unknown);
}

void DoctorServer::probe_networks(Fd& output) {
  const std::vector<Visitor*> ring = visitors_in_ring();
  const ProbePlan plan = plan_probes(checkup_.networks);
  for (size_t from = 0; from < ring.size(); ++from) {
    const Visitor& next = *ring[next_in_ring(from, ring.size())];
    const auto targets = probe_targets(plan, ring[from]->interfaces, next.interfaces, next.probe);
    try {
      ring[from]->channel.send("targets", targets);
    } catch (const ChannelClosed&) {
      ring[from]->channel = Channel();
    }
  }
  const auto is_busy = [](const Visitor* visitor) { return !visitor->probed && visitor->channel.fd() >= 0; };
  for (Stopwatch waited; any(ring, is_busy) && waited.seconds() < order_.options.seconds + 1;) serve(output, 0.1);
  note_probes(ring);
  visitors_.clear();
  listener_.reset();
}

}  // namespace mpitune
