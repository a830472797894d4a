// Runs one rank of one trial, and ends it whatever it does.
#pragma once

#include "tuner/policy/search.h"
#include "tuner/trial/stand_in.h"

namespace mpitune {

// `environment` is the rank's, with the candidate's settings. The context's folder and keep_waiting are filled in here.
RankTrial supervise_trial(TrialContext context, Variables environment, const TrialLimits& limits);

// The line of an MPI's error output that says most.
std::string telling_line(std::string_view output);

}  // namespace mpitune
