#include "tuner/policy/host_workarounds.h"

namespace mpitune {

void work_around_crowding(const std::vector<HostRanks>& hosts, const Situation& situation, Verdict& verdict) {
  Finding finding{.id = "ranks-share-cores",
                  .severity = Severity::kNote,
                  .remedy = "start no more ranks on a host than it has cores"};
  for (size_t i = 0; i < hosts.size(); ++i) {
    const HostRanks& host = hosts[i];
    if (host.crowded.empty()) continue;
    finding.hosts.push_back(host.name);
    append(finding.ranks, host.crowded);
    if (finding.evidence.size() < 3) {
      finding.evidence.push_back(fmt::format("{}: {} may run only on CPU {}; the host has {} CPUs", host.name,
                                             name_ranks(host.crowded), host.crowded_cpus, situation.hosts[i].cpus));
    }
    if (std::ssize(host.ranks) <= situation.hosts[i].cpus) {
      finding.severity = Severity::kWarning;
      finding.remedy =
          "bind each rank to a core of its own (--bind-to core, or srun --cpu-bind=cores), and remove any taskset";
    }
  }
  if (finding.hosts.empty()) return;
  std::sort(finding.ranks.begin(), finding.ranks.end());
  finding.message = fmt::format("{} share cores on {}, so they now yield the CPU while they wait in MPI",
                                name_ranks(finding.ranks), join_some(finding.hosts));
  verdict.yielding_hosts = finding.hosts;
  verdict.findings.push_back(finding);
}

void work_around_hwloc_hang(const std::map<std::string, int>& ports, Verdict& verdict) {
  if (ports.empty()) return;
  Finding finding{.id = "hwloc-hang", .remedy = "export HWLOC_COMPONENTS=-gl"};
  for (const auto& [host, port] : ports) finding.hosts.push_back(host);
  finding.message = fmt::format(
      "hwloc mistakes port {} on {} for an X11 display and hangs, so mpitune has turned off hwloc's GL component",
      ports.begin()->second, join_some(finding.hosts));
  finding.evidence = {"hwloc hung while loading the topology with that component, and finished without it"};
  verdict.base.push_back({Edit::kAppend, "HWLOC_COMPONENTS", "-gl"});
  verdict.findings.push_back(finding);
}

}  // namespace mpitune
