#include "tuner/policy/marks.h"

#include <algorithm>

#include "common/hash.h"

namespace mpitune {

void weigh_marks(const std::vector<BadMark>& marks, Situation& situation) {
  for (const auto& mark : marks) {
    const auto starts = std::count_if(marks.begin(), marks.end(),
                                      [&](const BadMark& other) { return other.candidate == mark.candidate; });
    const bool rules_out = starts > 1 || (mark.confirmed && !situation.is_on_rdma(mark.transport));
    (rules_out ? situation.bad_marks : situation.suspicions).push_back(mark);
  }
}

bool is_marked(const std::vector<BadMark>& marks, const std::string& candidate) {
  return any(marks, [&](const BadMark& mark) { return mark.candidate == candidate; });
}

std::string mark_signature(const std::vector<BadMark>& marks) {
  Strings parts;
  for (const auto& mark : marks) parts.push_back(fmt::format("{} {} {}", mark.candidate, mark.stored, mark.confirmed));
  std::sort(parts.begin(), parts.end());
  return marks.empty() ? "" : digest(join(parts));
}

}  // namespace mpitune
