#pragma once

#include "tuner/agent/crew.h"
#include "tuner/policy/verdict.h"

namespace mpitune {

// Rank 0's agent: applies the site's rules, then takes the decision from the cache or from trials. A job that is
// short of resources leaves no mark, since its limits may be what stops it.
Verdict lead_tuning(Crew& crew, const Assignment& assignment, const Channel& rank, bool is_short_of_resources);

}  // namespace mpitune
