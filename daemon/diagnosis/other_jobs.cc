#include "daemon/diagnosis/other_jobs.h"

#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// Variables for every way in which the MPI may use TCP. They are those of no particular host.
std::string keep_to(const std::string& interface, const MpiIdentity& mpi) {
  const NetworkLibraries libraries = network_libraries_of(mpi, {});
  if (!libraries.interface_variable.empty()) return export_line({{libraries.interface_variable, interface}});
  Variables settings;
  if (libraries.ucx) settings["UCX_NET_DEVICES"] = interface;
  if (libraries.libfabric) settings["FI_TCP_IFACE"] = interface;
  return settings.empty() ? "keep the MPI to the interface " + interface : export_line(settings);
}

}  // namespace

std::optional<Finding> explain_unanswered_connection(const ThreadView& thread, const MpiIdentity& mpi,
                                                     const Connections& connections,
                                                     const std::vector<Interface>& interfaces) {
  const auto stuck = std::find_if(connections.begin(), connections.end(), std::mem_fn(&Connection::is_unanswered));
  if (stuck == connections.end()) return std::nullopt;
  const auto is_own = [&](const std::string& address) {
    return any(interfaces, [&](const Interface& interface) { return interface.address == address; });
  };
  std::string used = stuck->local;
  Strings working;
  for (const Interface& interface : interfaces) {
    const bool reaches_a_host = any(connections, [&](const Connection& other) {
      return other.is_established && other.local == interface.address && !is_own(other.remote);
    });
    if (interface.address == stuck->local) used = interface.name;
    if (interface.address != stuck->local && reaches_a_host && !interface.is_loopback())
      add_once(working, interface.name);
  }
  Finding finding{
      .id = "transport-stall",
      .message = fmt::format(
          "rank {} on {} has waited {} in {}, and its TCP connection to {}:{} over {} gets no answer", thread.rank,
          thread.host, format_seconds(thread.waited), thread.call, stuck->remote, stuck->remote_port, used),
      .evidence =
          {"this job has spawned or joined another, or was spawned; no trial has tested the network between them"},
      .remedy = fmt::format("open the firewall on {} between the hosts of both jobs", used),
      .ranks = {thread.rank},
      .hosts = {thread.host}};
  if (working.empty()) return finding;
  finding.evidence.push_back("connections to other hosts work over " + join_some(working));
  finding.remedy = keep_to(working[0], mpi) + "  # before the launcher starts, so that both jobs have it";
  return finding;
}

}  // namespace mpitune
