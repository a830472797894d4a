// Looks at the launcher above a rank whose peers are absent.
#pragma once

#include "daemon/watched_rank.h"

namespace mpitune {

// A finding if the launcher is on this host, and some of the daemons that it has started elsewhere have not called
// back.
std::optional<Finding> explain_unreached_hosts(const WatchedRank& rank, const Hello& job);

}  // namespace mpitune
