#include "tools/doctor/judge.h"

#include "common/containers.h"

namespace mpitune {

Findings judge(const Checkup& checkup) {
  Findings of_hosts;
  std::map<std::string, int> ranks_on;
  for (const auto& place : checkup.ranks) ++ranks_on[place.host];
  for (const auto& host : checkup.hosts) {
    Findings own = judge_host(host, std::max(1, ranks_on[host.facts.name]));
    append(own, judge_settings(host));
    for (auto& finding : own) {
      finding.hosts = {host.facts.name};
      finding.subject += fmt::format(" {} {}", name_of(finding.severity), finding.message);
      merge_finding(of_hosts, finding);
    }
  }
  for (auto& finding : of_hosts) finding.message = fmt::format("on {}, {}", join_some(finding.hosts), finding.message);
  Findings findings = checkup.found_on_the_way;
  // The launcher's own hwloc was asked on one of these hosts.
  if (any(of_hosts, [](const Finding& finding) { return finding.id == "hwloc-hang"; }))
    std::erase_if(findings, [](const Finding& finding) { return finding.id == "hwloc-hang"; });
  append(findings, of_hosts);
  for (const auto part : {judge_job, judge_networks, judge_differences}) append(findings, part(checkup));
  sort_largest_first(findings, &Finding::severity);
  return findings;
}

}  // namespace mpitune
