#pragma once

#include "tuner/agent/agent_group.h"
#include "tuner/model/verdict.h"

namespace mpitune {

// Rank 0's agent: applies the site's rules, then takes the decision from the cache or from trials.
Verdict lead_tuning(AgentGroup& agents, const Assignment& assignment, const Channel& rank);

}  // namespace mpitune
