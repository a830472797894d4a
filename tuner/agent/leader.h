#pragma once

#include "tuner/agent/crew.h"
#include "tuner/policy/verdict.h"

namespace mpitune {

// Rank 0's agent: applies the site's rules, then takes the decision from the cache or from trials.
Verdict lead_tuning(Crew& crew, const Assignment& assignment, const Channel& rank);

}  // namespace mpitune
