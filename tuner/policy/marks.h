// How much the failures of earlier starts (see BadMark) count against a candidate. One is seldom enough, since a job
// may hang or die for many reasons other than its transport.
#pragma once

#include <string>
#include <vector>

#include "tuner/model/situation.h"

namespace mpitune {

// Sorts the marks into the situation's `bad_marks` and `suspicions`. Two marks rule a candidate out. So does one that
// is confirmed, unless the job would leave RDMA for it.
void weigh_marks(const std::vector<BadMark>& marks, Situation& situation);
bool is_marked(const std::vector<BadMark>& marks, const std::string& candidate);
// Changes when a mark comes or goes. Empty without marks.
std::string mark_signature(const std::vector<BadMark>& marks);

}  // namespace mpitune
