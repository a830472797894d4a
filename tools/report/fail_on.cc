#include "tools/report/fail_on.h"

#include <fmt/format.h>

#include "common/containers.h"
#include "tools/report/wording.h"

namespace mpitune::report {

std::string findings_that_fail(const std::vector<FindingEntry>& findings, Severity least) {
  constexpr size_t kMostIds = 8;
  Strings ids;
  uint64_t count = 0;
  for (const FindingEntry& finding : findings) {
    if (finding.severity < least || finding.saves_seconds) continue;
    ++count;
    if (ids.size() < kMostIds) add_once(ids, finding.id);
  }
  if (count == 0) return "";
  return fmt::format("{} of severity {} or above: {}", counted(count, "finding"), name_of(least), join(ids, ", "));
}

}  // namespace mpitune::report
