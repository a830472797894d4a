#include "platform/inspect/launcher_state.h"

#include "common/environment.h"
#include "common/ports.h"

namespace mpitune {
namespace {

bool is_remote_shell(const TreeProcess& process) { return starts_with_any(process.name, {"ssh", "rsh"}); }

bool is_machinery(const TreeProcess& process) {
  return is_mpiexec_name(process.name) || is_remote_shell(process) ||
         starts_with_any(process.name, {"hydra_", "pmi_proxy", "orted", "prte"});
}

bool is_x11_port(int port) { return port >= 6000 && port < 6064; }

const TreeProcess* process_in(const ProcessTree& tree, pid_t pid) {
  const auto found = std::find_if(tree.begin(), tree.end(), [&](const TreeProcess& one) { return one.pid == pid; });
  return found == tree.end() ? nullptr : &*found;
}

bool stack_shows(const Stack& stack, const Strings& signs) {
  return any(stack.frames, [&](const Frame& frame) { return frame.shows(signs); });
}

LikelyCause likely_cause(const HangEvidence& evidence) {
  const Standstill& still = evidence.standstill;
  if (stack_shows(evidence.stack, {"getaddrinfo", "getnameinfo", "gethostby", "libnss_", "libresolv"}))
    return {"a host name look-up gets no answer", "put the names of this host and the job's hosts in /etc/hosts"};
  if (still.x11_port != 0 && !is_remote_shell(still.suspect)) {
    return {fmt::format("hwloc mistakes port {} for an X11 display", still.x11_port), "export HWLOC_COMPONENTS=-gl"};
  }
  if (stack_shows(evidence.stack, {"libhwloc", "hwloc_"}) && !evidence.cpulist_is_empty)
    return {"hwloc is stuck reading the topology", "export HWLOC_COMPONENTS=-gl,-opencl,-cuda,-nvml"};
  if (still.remote_shells > still.calls_back) {
    return {fmt::format("{} of {} remote shells (ssh or rsh) started no launcher daemon that connected back: {}",
                        still.remote_shells - still.calls_back, still.remote_shells, evidence.no_call_back.what),
            evidence.no_call_back.remedy};
  }
  if (still.suspect.state == 'D')
    return {"it is blocked in the kernel, for example on a file server that does not answer",
            "check the mounts that hold the working folder, TMPDIR and the PATH"};
  if (still.suspect.state != 'R')
    return {"it is waiting for something on this host", "run `mpitune doctor` on this host"};
  if (evidence.cpulist_is_empty)
    return {fmt::format("it is in a busy loop. {} has size 0 here, which makes Intel MPI's launcher loop before 2021.6",
                        kNodeCpulist),
            kCpulistRemedy};
  return {"it is in a busy loop, which points to a bug in the launcher",
          "use a later release of the launcher (Intel MPI: 2021.6 or later), or start the job with srun"};
}

}  // namespace

ProcessTree idle_launcher(const ProcessTree& tree, const std::string& other_name) {
  ProcessTree own;
  for (const auto& process : tree) {
    if (process.is_rank || process.state == 'T' || process.state == 't') return {};
    if (own.empty()) {
      const bool spins = process.state == 'R' && (process.name == "srun" || process.name == other_name.substr(0, 15));
      if (is_mpiexec_name(process.name) || spins) own.push_back(process);
    } else if (process_in(own, process.parent) != nullptr) {
      // Anything else may be a rank that has cleared its environment, or srun, qrsh and the like in a queue.
      if (!is_machinery(process) && process.name != own[0].name) return {};
      own.push_back(process);
    }
  }
  return own;
}

ProcessTree launcher_machinery(const ProcessTree& tree) {
  ProcessTree own;
  for (const auto& process : tree) {
    const TreeProcess* const parent = process_in(own, process.parent);
    if (own.empty() || (parent != nullptr && !is_remote_shell(*parent) && is_machinery(process)))
      own.push_back(process);
  }
  return own;
}

std::string loopback_address_of(const std::string& host, std::string_view hosts_file) {
  for (const auto& line : split(hosts_file, "\n")) {
    const Strings words = split(line.substr(0, line.find('#')), " \t");
    if (has(words, host) && !contains(words[0], ":")) return words[0].starts_with("127.") ? words[0] : "";
  }
  return "";
}

LikelyCause why_no_call_back(LauncherKind kind, const std::string& host, const Variables& environment) {
  const bool is_open_mpi = kind == LauncherKind::kOpenMpi;
  const char* const name_interface =
      is_open_mpi ? "--mca oob_tcp_if_include (version 5: --prtemca prte_if_include)" : "-iface";
  // Open MPI tells its daemons addresses, and the others tell them this name.
  const std::string loopback = is_open_mpi ? "" : loopback_address_of(host, read_fact("/etc/hosts"));
  const std::string own_name =
      loopback.empty()
          ? ""
          : fmt::format("/etc/hosts gives {} the address {}, so a host with the same file calls itself; or ", host,
                        loopback);
  const std::string correct_name =
      loopback.empty() ? "" : fmt::format("give {} its real address in /etc/hosts on every host; else ", host);
  const std::string ports = launcher_ports(environment);
  const char* const set_ports =
      is_open_mpi
          ? "OMPI_MCA_oob_tcp_dynamic_ipv4_ports=LOW-HIGH (version 5: PRTE_MCA_) and OMPI_MCA_btl_tcp_port_min_v4"
      : kind == LauncherKind::kIntel ? "I_MPI_PORT_RANGE=LOW:HIGH and FI_TCP_PORT_LOW_RANGE"
                                     : "MPIEXEC_PORT_RANGE=LOW:HIGH and UCX_TCP_PORT_RANGE";
  return {fmt::format("{}a firewall blocks connections to {}, or ssh waits for a prompt", own_name, host),
          fmt::format("{}{}; check that `ssh HOST true` needs no prompt; name the interface with {}", correct_name,
                      ports.empty() ? fmt::format("name the firewall's open ports in {}", set_ports)
                                    : "open the TCP ports " + ports,
                      name_interface)};
}

std::optional<Standstill> find_standstill(const ProcessTree& launcher, const TcpSockets& sockets) {
  if (launcher.empty()) return std::nullopt;
  Standstill still{.launcher = launcher[0], .suspect = launcher.back()};
  for (const auto& process : launcher) {
    const TreeProcess* parent = process_in(launcher, process.parent);
    if (is_remote_shell(process) && parent != nullptr && !is_remote_shell(*parent)) ++still.remote_shells;
  }
  for (const auto& socket : sockets) {
    const TreeProcess* owner = process_in(launcher, socket.owner);
    if (socket.listens || owner == nullptr || is_remote_shell(*owner)) continue;
    if (any(sockets, [&](const TcpSocket& peer) { return !peer.listens && peer.local == socket.remote; })) continue;
    if (any(sockets, [&](const TcpSocket& other) { return other.listens && other.local_port == socket.local_port; })) {
      ++still.calls_back;
    } else if (is_x11_port(socket.remote_port)) {
      still.x11_port = socket.remote_port;
      still.suspect = *owner;
    } else {
      return std::nullopt;  // it has called a daemon or a scheduler, which starts ranks where we cannot see
    }
  }
  if (still.calls_back > 0 && still.calls_back >= still.remote_shells) return std::nullopt;
  // One that expects no call may have run the ranks through those shells.
  if (still.remote_shells > 0 && !any(sockets, [](const TcpSocket& socket) { return socket.listens; }))
    return std::nullopt;
  const auto spinning =
      std::find_if(launcher.begin(), launcher.end(), [](const TreeProcess& process) { return process.state == 'R'; });
  if (spinning != launcher.end() && still.x11_port == 0) still.suspect = *spinning;
  return still;
}

Finding explain_launcher_hang(const HangEvidence& evidence) {
  constexpr size_t kMostFrames = 14;
  const Standstill& still = evidence.standstill;
  const LikelyCause cause = likely_cause(evidence);
  Finding finding{.id = "launcher-hang",
                  .severity = still.is_proven() ? Severity::kError : Severity::kWarning,
                  .message = fmt::format("{} on {} has {} in {}; likely cause: {}", still.launcher.name, evidence.host,
                                         still.is_proven() ? "started no rank" : "not reached all hosts",
                                         format_seconds(evidence.waited), cause.what),
                  .evidence = {fmt::format("process {} {}: {}", still.suspect.pid,
                                           still.suspect.state == 'R' ? "is running" : "is waiting",
                                           evidence.suspects_command.substr(0, 160))},
                  .remedy = cause.remedy,
                  .hosts = {evidence.host}};
  for (size_t i = 0; i < std::min(evidence.stack.frames.size(), kMostFrames); ++i)
    finding.evidence.push_back("  " + evidence.stack.frames[i].text());
  if (!evidence.stack.problem.empty()) finding.evidence.push_back(evidence.stack.problem);
  return finding;
}

}  // namespace mpitune
