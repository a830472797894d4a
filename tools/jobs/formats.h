// The three outputs of `mpitune jobs`.
#pragma once

#include "tools/jobs/overview.h"
#include "tools/jobs/read_log.h"

namespace mpitune::jobs {

std::string format_screen(const Overview& overview, const Skipped& skipped);
std::string format_page(const Overview& overview, const Skipped& skipped);
// In ASCII, with a line for each job.
std::string format_json(const std::vector<JobRecord>& jobs, const Skipped& skipped);

}  // namespace mpitune::jobs
