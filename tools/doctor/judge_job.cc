// What concerns the launcher, or more than one rank or host.
#include <set>

#include "common/files.h"
#include "tools/doctor/judge.h"
#include "tuner/policy/host_mends.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

void judge_launcher(const Checkup& checkup, Findings& findings) {
  const LauncherFacts& launcher = checkup.launcher;
  const auto known = std::find_if(checkup.hosts.begin(), checkup.hosts.end(), [](const Examination& host) {
    return host.mpi && host.mpi->family != MpiFamily::kUnknown;
  });
  if (known == checkup.hosts.end()) return;
  const MpiIdentity mpi = known->mpi.value_or(MpiIdentity());
  const std::string option = vendor_of(mpi.family).srun_option();
  const std::string own = fmt::format("the mpiexec that came with {}", mpi.name());
  const std::string flavour = option.substr(option.find('=') + 1);
  const bool lacks_flavour = launcher.srun_flavours && !any(*launcher.srun_flavours, [&](const std::string& one) {
                               return one.starts_with(flavour);
                             });
  // Without a launcher of its own, the doctor may be in a step such as an interactive shell, which proves nothing.
  const bool is_hydra = launcher.kind == LauncherKind::kHydra || launcher.kind == LauncherKind::kIntel;
  const bool of_other_family = mpi.is_open_mpi() ? is_hydra : launcher.kind == LauncherKind::kOpenMpi;
  if (launcher.was_run ? !known->mpi_can_speak_to_launcher : of_other_family) {
    const bool by_srun = launcher.kind == LauncherKind::kSlurm && !lacks_flavour;
    findings.push_back(
        {.id = "launcher-mismatch",
         .severity = Severity::kError,
         .message = fmt::format("{} cannot talk to {}{}: each rank would be a job of its own, or fail", mpi.name(),
                                name_of(launcher.was_run ? known->launcher.kind : launcher.kind),
                                launcher.was_run ? "" : ", which is on the PATH"),
         .evidence = {"the launcher is " + launcher.path, "the library is " + mpi.library},
         .remedy = by_srun ? fmt::format("launch with srun {}, or with {}", option, own) : "launch with " + own});
  }
  const bool works_anyway = launcher.kind == LauncherKind::kSlurm && known->mpi_can_speak_to_launcher;
  if (!lacks_flavour || works_anyway) return;
  findings.push_back({.id = "pmi-missing",
                      .severity = launcher.kind == LauncherKind::kSlurm ? Severity::kError : Severity::kNote,
                      .message = fmt::format("srun has no {}, which {} speaks", option, mpi.name()),
                      .evidence = {"srun --mpi=list: " + join(launcher.srun_flavours.value_or(Strings()), ", ")},
                      .remedy = fmt::format("launch with {}, or have Slurm's {} plug-in installed", own, flavour)});
}

void judge_binding(const Checkup& checkup, Findings& findings) {
  if (checkup.ranks.empty()) return;
  std::vector<Seat> seats;
  seats.reserve(checkup.ranks.size());
  for (const auto& place : checkup.ranks) seats.push_back({.host = place.host, .cpus = place.cpus});
  Roster roster = make_roster(seats);
  Situation situation;
  for (auto& host : roster.hosts) {
    for (int& seat : host.crowded) seat = checkup.ranks[seat].rank;
    HostFacts& facts = situation.hosts.emplace_back();
    for (const auto& examined : checkup.hosts) {
      if (examined.facts.name == host.name) facts = examined.facts;
    }
  }
  Verdict verdict;
  mend_crowding(roster.hosts, situation, verdict);
  for (auto& finding : verdict.findings) {
    finding.message = fmt::format("{} would share cores on {}", name_ranks(finding.ranks), join_some(finding.hosts));
    findings.push_back(finding);
  }
}

void judge_neighbours(const Checkup& checkup, Findings& findings) {
  std::map<std::string, const RankPlace*> first_on;
  Finding apart{.id = "container-namespaces",
                .message = "ranks of one host are in separate user namespaces, so large messages between them fail",
                .remedy = "start one container a host, and run its ranks in that",
                .subject = "ranks"};
  Finding differ{.id = "settings-differ",
                 .severity = Severity::kNote,
                 .message = "ranks of one host have different transport variables, which is right only for NIC pinning",
                 .remedy = "forward them to all ranks: -x NAME (Open MPI), -genv (Hydra) or --export (srun)",
                 .subject = "ranks"};
  for (const auto& place : checkup.ranks) {
    const RankPlace& first = *first_on.emplace(place.host, &place).first->second;
    for (const auto& [finding, differs] : {std::pair{&apart, place.user_namespace != first.user_namespace},
                                           {&differ, place.settings != first.settings}}) {
      if (!differs) continue;
      finding->ranks.push_back(place.rank);
      add_once(finding->hosts, place.host);
    }
  }
  for (Finding* finding : {&apart, &differ}) {
    if (finding->ranks.empty()) continue;
    finding->evidence = {name_ranks(finding->ranks) + ", against the first rank of the same host"};
    findings.push_back(*finding);
  }
}

// Whether the settings name interfaces, and not this network's.
bool is_avoided(const Network& network, const Examination& host) {
  const auto own = std::find_if(host.facts.interfaces.begin(), host.facts.interfaces.end(),
                                [&](const Interface& interface) { return interface.is_in(network.selector); });
  if (own == host.facts.interfaces.end()) return false;
  if (own->is_in(value_of(host.settings, "OMPI_MCA_btl_tcp_if_exclude"))) return true;
  Strings lists;
  for (const auto& [name, value] : host.settings) {
    if (is_interface_variable(name) && is_choice(value) && value != "all") lists.push_back(value);
  }
  return !lists.empty() && !own->is_in(join(lists));
}

std::string use_only(const Network& network, const Examination& host) {
  const MpiIdentity mpi = host.mpi.value_or(MpiIdentity());
  const bool has_one_name = any(host.facts.interfaces, [&](const Interface& one) { return one.name == network.label; });
  const std::string name = has_one_name ? network.label : "NAME_ON_EACH_HOST";
  // With RDMA, UCX must keep its devices.
  const bool has_rdma = !host.facts.active_rdma().empty();
  Variables settings = has_rdma ? Variables{{"UCX_TLS", "^tcp"}} : Variables{{"UCX_NET_DEVICES", name}};
  if (!mpi.is_open_mpi()) settings["FI_TCP_IFACE"] = name;
  if (mpi.is_open_mpi() || !host.mpi) settings["OMPI_MCA_btl_tcp_if_include"] = has_one_name ? name : network.selector;
  return export_line(settings);
}

void judge_networks(const Checkup& checkup, Findings& findings) {
  const Networks& networks = checkup.networks;
  const auto good = std::find_if(networks.begin(), networks.end(), [&](const Network& network) {
    return network.fault.empty() && network.round_trip_us > 0 && !is_slow(network, networks);
  });
  const bool none_works = all(networks, [](const Network& network) { return !network.fault.empty(); });
  for (const auto& network : networks) {
    if (network.fault.empty()) continue;
    const bool avoided = all(checkup.hosts, [&](const Examination& host) { return is_avoided(network, host); });
    findings.push_back(
        {.id = "network-unreachable",
         .severity = none_works ? Severity::kError
                     : avoided  ? Severity::kNote
                                : Severity::kWarning,
         .message = fmt::format("{} does not carry traffic between {}{}", network.label,
                                join_some(network.faulty_hosts), avoided ? "; the settings avoid it" : ""),
         .evidence = {network.fault},
         .remedy = good == networks.end() ? "open the firewall between the hosts, and check their routes and MTU"
                                          : use_only(*good, checkup.hosts.at(0)),
         .hosts = network.faulty_hosts,
         .subject = network.selector});
  }
  Finding local{.id = "name-lookup",
                .message = "a host's own name resolves only to loopback, which it would give other hosts to call",
                .remedy = "in /etc/hosts, give the name the host's address on the cluster's network",
                .subject = "loopback"};
  for (const auto& host : checkup.hosts) {
    const auto is_loopback = [](const std::string& address) { return address.starts_with("127.") || address == "::1"; };
    if (host.addresses_of_name.empty() || !all(host.addresses_of_name, is_loopback)) continue;
    local.hosts.push_back(host.facts.name);
    if (local.evidence.size() < 3) local.evidence.push_back(host.facts.name + ": " + host.addresses_of_name[0]);
  }
  if (checkup.hosts.size() > 1 && !local.hosts.empty()) findings.push_back(local);
}

// Nothing where the host could not tell.
using HostTrait = std::function<std::optional<std::string>(const Examination&)>;

std::optional<Finding> compare_hosts(const Checkup& checkup, const std::string& what, const HostTrait& trait) {
  std::map<std::string, Strings> camps;
  for (const auto& host : checkup.hosts) {
    if (const auto value = trait(host)) camps[*value].push_back(host.facts.name);
  }
  if (camps.size() < 2) return std::nullopt;
  std::vector<std::pair<std::string, Strings>> ordered(camps.begin(), camps.end());
  const auto weight = [&](const auto& camp) {
    return std::pair(camp.second.size(), has(camp.second, checkup.hosts[0].facts.name));
  };
  std::stable_sort(ordered.begin(), ordered.end(), [&](const auto& a, const auto& b) { return weight(a) > weight(b); });
  Finding finding{.id = "hosts-differ",
                  .message = "the hosts differ in " + what,
                  .remedy = "bring the odd hosts into line, or leave them out of the job",
                  .subject = what};
  for (const auto& [value, hosts] : ordered) {
    if (!finding.evidence.empty()) append(finding.hosts, hosts);
    if (finding.evidence.size() < 6)
      finding.evidence.push_back(fmt::format("{}: {}", join_some(hosts), value.empty() ? "none" : value));
  }
  return finding;
}

std::string as_sorted_list(const Strings& names) {
  const std::set<std::string> sorted(names.begin(), names.end());
  return join({sorted.begin(), sorted.end()}, ", ");
}

void judge_differences(const Checkup& checkup, Findings& findings) {
  using Text = std::optional<std::string>;
  const auto compare = [&](Severity severity, const std::string& what, const HostTrait& trait) {
    auto finding = compare_hosts(
        checkup, what, [&](const Examination& host) { return host.failed.contains("host") ? Text() : trait(host); });
    if (!finding) return;
    finding->severity = severity;
    findings.push_back(*finding);
  };
  compare(Severity::kWarning, "their MPI", [](const Examination& host) {
    return host.mpi ? Text(fmt::format("{}, build {}", host.mpi->name(), host.mpi->build.substr(0, 8))) : Text();
  });
  compare(Severity::kWarning, "their active fabrics", [](const Examination& host) {
    Strings fabrics;
    for (const auto& port : host.facts.active_rdma()) fabrics.emplace_back(name_of(port.fabric));
    return as_sorted_list(fabrics);
  });
  compare(Severity::kWarning, "libfabric's providers", [](const Examination& host) {
    return host.discovery.libfabric.answered ? Text(as_sorted_list(host.discovery.libfabric.names)) : Text();
  });
  compare(Severity::kNote, "their kernel", [](const Examination& host) { return host.facts.kernel; });
  compare(Severity::kNote, "their processors",
          [](const Examination& host) { return fmt::format("{} x {}", host.facts.cpus, host.facts.processor); });
  compare(Severity::kNote, "their locked-memory limit", [](const Examination& host) {
    return host.facts.locked_memory_limit == UINT64_MAX ? "unlimited" : format_bytes(host.facts.locked_memory_limit);
  });
}

void judge_different_settings(const Checkup& checkup, Findings& findings) {
  std::set<std::string> names;
  for (const auto& host : checkup.hosts) {
    for (const auto& setting : host.settings) names.insert(setting.first);
  }
  for (const auto& name : names) {
    auto finding = compare_hosts(checkup, name, [&](const Examination& host) {
      return host.failed.contains("settings") ? std::nullopt : std::optional(value_of(host.settings, name));
    });
    if (!finding) continue;
    finding->id = "settings-differ";
    // Hosts may name their interfaces differently.
    finding->severity = is_interface_variable(name) ? Severity::kNote : Severity::kWarning;
    finding->remedy =
        fmt::format("give all ranks one value: -x {0} (Open MPI), -genv {0} VALUE (Hydra) or --export (srun)", name);
    findings.push_back(*finding);
  }
}

}  // namespace

Findings judge_job(const Checkup& checkup) {
  Findings findings;
  for (const auto part :
       {judge_launcher, judge_binding, judge_neighbours, judge_networks, judge_differences, judge_different_settings})
    part(checkup, findings);
  return findings;
}

}  // namespace mpitune
