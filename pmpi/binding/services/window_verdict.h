// What the trials found out about windows. It does not change after MPI_Init.
#pragma once

#include <vector>

namespace mpitune {

namespace window_verdict {

// Whether the MPI refuses a window of size 0.
bool pads_empty_windows();
// Announces, once, the findings that concern such a window. `members` are its world ranks, and one of them `speaks`.
void announce_findings(bool is_empty, bool speaks, const std::vector<int>& members);

}  // namespace window_verdict

}  // namespace mpitune
