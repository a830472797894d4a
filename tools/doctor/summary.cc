#include "tools/doctor/summary.h"

#include "common/json.h"
#include "common/table.h"

namespace mpitune {
namespace {

constexpr int kDoctorFormat = 1;

std::string or_none(const Strings& names) { return names.empty() ? "none" : join_some(names, 8); }

std::string describe_offer(const ProviderList& offer) {
  Strings names;
  for (const auto& name : offer.names) add_once(names, name.substr(0, name.find('/')));
  return offer.answered ? or_none(names) : offer.hung ? "hangs" : "not available";
}

std::string describe_networks(const Checkup& checkup) {
  Strings parts;
  for (const auto& network : checkup.networks) {
    const std::string time =
        network.round_trip_us > 0 ? fmt::format("{:.0f} us there and back", network.round_trip_us) : "not probed";
    parts.push_back(fmt::format("{} ({})", network.label, network.fault.empty() ? time : "fails"));
  }
  return checkup.hosts.size() > 1 ? or_none(parts) : "not probed: one host";
}

std::vector<Strings> rows_of_host(const Examination& host) {
  const auto unless_failed = [&](const char* check, const std::string& text) {
    return host.failed.contains(check) ? "failed: " + host.failed.at(check).problem : text;
  };
  Strings interfaces;
  for (const auto& one : host.facts.interfaces) interfaces.push_back(one.name + " " + one.address);
  Strings ports;
  for (const auto& port : host.facts.rdma)
    ports.push_back(fmt::format("{} {}{}", port.name(), name_of(port.fabric), port.active ? "" : " (down)"));
  const uint64_t locked = host.facts.locked_memory_limit;
  return {{"library", unless_failed("library", host.mpi ? host.mpi->name() + ", " + host.mpi->library
                                                        : "none found; give --program or --library")},
          {"settings", unless_failed("settings", or_none(assignments(host.settings)))},
          {"libfabric", describe_offer(host.discovery.libfabric)},
          {"UCX", describe_offer(host.discovery.ucx)},
          {"RDMA ports", unless_failed("host", or_none(ports))},
          {"interfaces", unless_failed("host", or_none(interfaces))},
          {"own name", unless_failed("name", or_none(host.addresses_of_name))},
          {"/dev/shm", unless_failed("host", format_bytes(host.facts.shm_free_bytes) + " free")},
          {"CMA", unless_failed("cma", host.cma_fault.empty() ? "works" : host.cma_fault)},
          {"locked memory", unless_failed("host", locked == UINT64_MAX ? "unlimited" : format_bytes(locked))}};
}

}  // namespace

std::string format_checkup(const Checkup& checkup, const Findings& findings) {
  const Examination& first = checkup.hosts.at(0);
  const LauncherFacts& launcher = checkup.launcher;
  Strings hosts;
  for (const auto& host : checkup.hosts) hosts.push_back(host.facts.name);
  Strings bindings;
  for (const auto& place : checkup.ranks) {
    if (place.host == first.facts.name) bindings.push_back(place.cpus);
  }
  std::vector<Strings> rows = {
      {"hosts", join_some(hosts) + (hosts.size() > 1 ? "; the rows below are " + hosts[0] + "'s" : "")},
      {"launcher",
       launcher.path.empty() ? "none found" : fmt::format("{}, {}", name_of(launcher.kind), launcher.path)}};
  if (launcher.srun_flavours) rows.push_back({"srun --mpi", or_none(*launcher.srun_flavours)});
  append(rows, rows_of_host(first));
  if (!bindings.empty())
    rows.push_back({"binding", fmt::format("CPUs {}, of {}", join_some(bindings), first.facts.cpus)});
  rows.push_back({"networks", describe_networks(checkup)});
  std::string text = format_table(rows) + "\n";
  for (const auto& finding : findings) text += format_finding(finding);
  return text + (findings.empty() ? "No fault found.\n" : "\n`mpitune explain ID` says more about each.\n");
}

std::string checkup_as_json(const Checkup& checkup, const Findings& findings, bool healthy) {
  Json json = checkup;
  json.update({{"format", kDoctorFormat}, {"healthy", healthy}, {"findings", findings}});
  for (auto& finding : json["findings"]) finding.erase("subject");
  return dump(json, 2) + "\n";
}

}  // namespace mpitune
