// Where the hosts are not alike.
#include <fmt/format.h>

#include <set>

#include "common/containers.h"
#include "tools/doctor/judge.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// Nothing where the host could not tell.
using HostTrait = std::function<std::optional<std::string>(const Examination&)>;

std::optional<Finding> compare_hosts(const Checkup& checkup, const std::string& what, const HostTrait& trait) {
  std::map<std::string, Strings> groups;
  for (const auto& host : checkup.hosts) {
    if (const auto value = trait(host)) groups[*value].push_back(host.facts.name);
  }
  if (groups.size() < 2) return std::nullopt;
  std::vector<std::pair<std::string, Strings>> ordered(groups.begin(), groups.end());
  const auto weight = [&](const auto& group) {
    return std::pair(group.second.size(), has(group.second, checkup.hosts[0].facts.name));
  };
  sort_stably(ordered, [&](const auto& a, const auto& b) { return weight(a) > weight(b); });
  Finding finding{.id = "hosts-differ",
                  .message = "the hosts differ in " + what,
                  .remedy = "make the hosts that differ match the others, or leave them out of the job",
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

void compare_facts(const Checkup& checkup, Findings& findings) {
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

void compare_settings(const Checkup& checkup, Findings& findings) {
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

Findings judge_differences(const Checkup& checkup) {
  Findings findings;
  compare_facts(checkup, findings);
  compare_settings(checkup, findings);
  return findings;
}

}  // namespace mpitune
