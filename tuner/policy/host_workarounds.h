// Workarounds that need no trial, and are decided anew at each start.
#pragma once

#include "tuner/model/situation.h"
#include "tuner/model/verdict.h"
#include "tuner/rendezvous/roll_call.h"

namespace mpitune {

// Where ranks are bound to fewer cores than there are ranks, has them yield while they wait.
void work_around_crowding(const std::vector<HostRanks>& hosts, const Situation& situation, Verdict& verdict);
// `ports` has the hosts on which hwloc hangs.
void work_around_hwloc_hang(const std::map<std::string, int>& ports, Verdict& verdict);

}  // namespace mpitune
