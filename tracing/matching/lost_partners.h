// Matching in order is wrong where a rank has lost records: the first send that survives need not belong to the first
// receive that survives. This step removes the messages for which that could happen.
#pragma once

#include "tracing/matching/scan.h"

namespace mpitune {

// Drops the sends and receives whose partners are lost or cannot be told, so that the rest match in their order. Those
// before the first loss are counted from the start, and those after the last from the end, by the pair's totals.
// Between two pauses that both ranks made, they are kept if the two sides agree in number, lengths and time.
void drop_those_with_lost_partners(std::vector<RankScan>& scans, const CommunicatorTable& communicators);

}  // namespace mpitune
