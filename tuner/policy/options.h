// Which candidates are worth a trial, and in which order. All is pure, and respects the site's rules.
#pragma once

#include <optional>

#include "tuner/model/situation.h"

namespace mpitune {

// The site's and the vendor's candidates, less those that change nothing or that a rule forbids.
Candidates list_candidates(const Situation& situation);
// Those of one category. Those that take nothing away come first, and of them those that keep the user's settings.
Candidates candidates_for(Category category, const Situation& situation);
// For a job with two faults at once.
Candidates compound_candidates(const Situation& situation);
// Those that could beat a configuration that works, and only narrow what it allows.
Candidates faster_candidates(const Situation& situation, const Trial& configured);
// The same transport, without initialising the components that the MPI would not select anyway.
std::optional<Candidate> faster_init_candidate(const Situation& situation, const Trial& working);

// Where to look for the fault, the likeliest first.
std::vector<Category> likely_faults(const Situation& situation, const Trial& configured);
// The failed trial that stands for a candidate which a direct probe has ruled out.
std::optional<Trial> probe_failure(const Candidate& candidate, const Situation& situation);
// Whether the trial's transport names an interface on a network that the probes found slow.
bool uses_slow_network(const Trial& trial, const Situation& situation);
// Whether `after` has left the slow networks that `before` uses, and no other.
bool only_drops_slow_networks(const Trial& after, const Trial& before, const Situation& situation);
bool overrides_anyone(const Changes& changes, const Situation& situation);
bool shm_is_small(const Situation& situation);

// A dead interface explains a hang, unless the job may not be using IP at all.
bool probes_explain_a_hang(const Situation& situation);
// Whether the settings ask for an interface on which a probe has failed.
bool names_dead_network(const Situation& situation);
// Whether the candidate is meant to keep the job on its RDMA fabric.
bool keeps_to_rdma(const Candidate& candidate, const Situation& situation);

}  // namespace mpitune
