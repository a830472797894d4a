// Where a rank has lost records, the first send that is left need not belong to the first receive that is left.
#pragma once

#include "tracing/analysis/survey.h"

namespace mpitune {

// Drops the sends and receives whose partners are lost or cannot be told, so that the rest match in their order. Those
// before the first loss are counted from the start, and those after the last from the end, by the pair's totals.
// Between two pauses that both ranks made, they are kept if the two sides agree in number, lengths and time.
void drop_those_with_lost_partners(std::vector<Survey>& surveys, const CommunicatorTable& communicators);

}  // namespace mpitune
