#include "common/finding.h"

#include "common/log.h"

namespace mpitune {

std::string format_finding(const Finding& finding) {
  std::string text = fmt::format("mpitune: {}[{}]: {}\n", name_of(finding.severity), printable(finding.id),
                                 printable(finding.message));
  const char* label = "evidence:";
  for (const auto& line : finding.evidence)
    text += fmt::format("  {:9} {}\n", std::exchange(label, ""), printable(line));
  if (!finding.remedy.empty()) text += fmt::format("  remedy: {}\n", printable(finding.remedy));
  return text;
}

void print_finding(const Finding& finding) { print_to_stderr(format_finding(finding)); }

void merge_finding(Findings& findings, const Finding& finding) {
  const auto same = std::find_if(findings.begin(), findings.end(), [&](const Finding& other) {
    return other.id == finding.id && other.subject == finding.subject;
  });
  if (same == findings.end()) {
    findings.push_back(finding);
    return;
  }
  for (const int rank : finding.ranks) {
    const auto place = std::lower_bound(same->ranks.begin(), same->ranks.end(), rank);
    if (place == same->ranks.end() || *place != rank) same->ranks.insert(place, rank);
  }
  for (const auto& host : finding.hosts) add_once(same->hosts, host);
}

Finding feature_off(const std::string& feature, const std::string& cause) {
  return {.id = "feature-off",
          .severity = Severity::kNote,
          .message = fmt::format("{} is off: {}", feature, cause),
          .subject = feature};
}

}  // namespace mpitune
