// Who prints the finding that explains a job's end. A launcher that is ending may drop what its daemons write, so the
// converter leaves that finding to a `mpitune run` that can read the output folder.
#pragma once

#include "common/finding.h"

namespace mpitune {

// `mpitune run` sets it to the name of its host.
constexpr const char* kRunHostVariable = "_MPITUNE_RUN_HOST";

bool is_under_run();
// Whether a `mpitune run` has started this job and can read that folder.
bool run_will_read(const std::string& folder);

// For the converter at the job's end, with what it has found.
void print_or_leave_for_run(const Findings& examined, const std::string& folder);
// What the converter has left, if anything.
Findings left_for_run(const std::string& folder);

}  // namespace mpitune
