// Which candidates a situation allows, and how much patience each gets.
#pragma once

#include <optional>

#include "tuner/policy/situation.h"

namespace mpitune {

// The site's and the vendor's candidates, less those that change nothing or that a rule forbids.
Candidates list_candidates(const Situation& situation);
// Those of one aspect. The ones that keep the user's settings come first.
Candidates candidates_for(Aspect aspect, const Situation& situation);
// For a job with two faults at once.
Candidates compound_candidates(const Situation& situation);
// Those that could beat a configuration that works, and only narrow what it allows.
Candidates faster_candidates(const Situation& situation, const Trial& configured);
// The same transport, without starting the components that lose anyway.
std::optional<Candidate> leaner_start(const Situation& situation, const Trial& working);

// Where to look for the fault, the likeliest first.
std::vector<Aspect> suspects(const Situation& situation, const Trial& configured);
// The failed trial that stands for a candidate which a direct probe has ruled out.
std::optional<Trial> probe_failure(const Candidate& candidate, const Situation& situation);
// Whether the trial's transport names an interface on a network that the probes found slow.
bool uses_slow_network(const Trial& trial, const Situation& situation);
bool overrides_anyone(const Changes& changes, const Situation& situation);
bool shm_is_small(const Situation& situation);

double init_limit_as_configured(const Situation& situation);
double init_limit_of(const Candidate& candidate, const Situation& situation);

}  // namespace mpitune
