#include "tools/doctor/root.h"

#include "common/clock.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/ports.h"
#include "daemon/overlay/sockets.h"
#include "tuner/trial/probe_ring.h"

namespace mpitune {
namespace {

constexpr const char* kNamePorts = "set MPITUNE_PORTS to a few open TCP ports that the ranks do not use";

}  // namespace

DoctorRoot::DoctorRoot(const DoctorOptions& options, const std::string& ports_of_ranks, Checkup& checkup)
    : checkup_(checkup), order_{.options = options, .host = host_name({}), .token = random_token()} {
  order_.ports = {options.ports.empty() ? options.launcher_ports : options.ports, ports_of_ranks};
  try {
    const Invitation invitation = open_tree(exchange_, order_.ports);
    key_ = invitation.key;
    order_.root = invitation.root;
    order_.public_key = public_key_of(key_);
  } catch (const Error& error) {
    why_not_listening_ = error.what();  // the ranks answer through the launcher's output
  }
}

// If so, a connection that fails says nothing about those of the ranks.
bool DoctorRoot::may_have_closed_ports() const {
  return order_.options.ports.empty() &&
         any(checkup_.hosts, [](const Examination& host) { return !host.rank_ports.empty(); });
}

void DoctorRoot::take(const GuestKey& guest) { exchange_.post(std::string(kGuestPrefix) + guest.public_key, "1"); }

void DoctorRoot::take(const RankArrived& arrived) { checkup_.ranks.push_back(arrived.place); }

void DoctorRoot::take(const HostExamined& examined) {
  const HostFacts& facts = examined.host.facts;
  // Ranks in network namespaces of their own each take themselves for the first.
  if (!examined_hosts_.insert(facts.name).second) return;
  if (examined.responder) probers_[facts.name] = {facts.interfaces, *examined.responder};
  checkup_.hosts.push_back(examined.host);
}

void DoctorRoot::take(const HostProbed& probed) {
  if (probers_.contains(probed.host)) probers_.at(probed.host).results = probed.results;
}

// Returns whether it is a rank's answer.
bool DoctorRoot::take(std::string_view text) {
  const Message message = read_visit_message(text);
  dispatch(message, std::type_identity<VisitMessage>(), [this](const auto& typed) { take(typed); });
  return message.type != GuestKey::kMessageType;
}

bool DoctorRoot::read_output(Fd& output) {
  std::array<char, 65536> bytes{};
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
      heard |= take(*message);
    }
  }
  return heard;
}

bool DoctorRoot::serve(Fd& output, double seconds) {
  const Answers& answers = exchange_.collected(kVisitTopic).answers;
  exchange_.wait(seconds, output.get());
  bool heard = output && wait_readable(output.get(), 0) && read_output(output);
  for (auto answer = answers.begin(); taken_.size() < answers.size(); ++answer) {
    if (taken_.insert(&answer->first).second) heard |= take(answer->first);
  }
  return heard;
}

bool DoctorRoot::has_heard_all() const {
  const auto& ranks = checkup_.ranks;
  if (ranks.empty() || ranks[0].ranks == 0 || std::ssize(ranks) < ranks[0].ranks) return false;
  std::set<std::string> hosts;
  for (const auto& place : ranks) hosts.insert(place.host);
  return checkup_.hosts.size() >= hosts.size();
}

Strings DoctorRoot::hosts_in_ring() {
  Strings ring;
  std::vector<HostFacts> facts;
  const int port = order_.root.port;
  Finding cut_off{.id = "check-failed",
                  .severity = may_have_closed_ports() || port == 0 ? Severity::kNote : Severity::kWarning,
                  .evidence = {port != 0 ? fmt::format("the doctor listens on TCP port {}", port) : why_not_listening_},
                  .remedy = fmt::format("{}, or run the doctor on one of the hosts", kNamePorts),
                  .subject = "networks"};
  for (const auto& host : checkup_.hosts) {
    if (!probers_.contains(host.facts.name)) {
      cut_off.hosts.push_back(host.facts.name);
    } else {
      ring.push_back(host.facts.name);
      facts.push_back(host.facts);
    }
  }
  cut_off.message = fmt::format("the networks of {} were not probed: no connection from there reaches {}",
                                join_some(cut_off.hosts), order_.host);
  if (!cut_off.hosts.empty() && checkup_.hosts.size() > 1) checkup_.found_on_the_way.push_back(cut_off);
  checkup_.networks = find_networks(facts);
  return ring;
}

void DoctorRoot::note_probes(const Strings& ring) {
  Finding unknown{.id = "check-failed", .severity = Severity::kNote, .remedy = kNamePorts, .subject = "ports"};
  std::vector<HostProbes> probes;
  probes.reserve(ring.size());
  for (const auto& host : ring)
    probes.push_back({host, probers_.at(host).results.value_or(std::vector<ProbeResult>())});
  const auto port_of = [&](const FailedProbe& failed) {
    return probers_.at(ring[failed.to]).responder.port_of(checkup_.networks[failed.network].addresses[failed.to]);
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
    const std::string way = fmt::format("from {} to {}", ring[failed.from], ring[failed.to]);
    const int port = port_of(failed);
    unknown.evidence.push_back(port == 0 ? way + ": no port was free"
                                         : fmt::format("{}, port {}: {}", way, port, failed.result.fault));
  }
  unknown.message =
      fmt::format("{} could not be probed: the doctor knows of no open port there", join_some(not_probed));
  if (!not_probed.empty()) checkup_.found_on_the_way.push_back(unknown);
}

void DoctorRoot::probe_networks(Fd& output) {
  const Strings ring = hosts_in_ring();
  const ProbePlan plan = plan_probes(checkup_.networks);
  for (size_t from = 0; from < ring.size(); ++from) {
    const Prober& next = probers_.at(ring[next_in_ring(from, ring.size())]);
    const auto targets = probe_targets(plan, probers_.at(ring[from]).interfaces, next.interfaces, next.responder);
    exchange_.post(targets_key(ring[from]), encode(targets));
  }
  const auto is_busy = [](const auto& prober) { return !prober.second.results; };
  for (Stopwatch waited; any(probers_, is_busy) && waited.seconds() < order_.options.seconds + 1;) serve(output, 0.1);
  note_probes(ring);
  exchange_.post(kVisitOverKey, "1");
}

}  // namespace mpitune
