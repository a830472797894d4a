// Makes report.json and traces.otf2 from the journals of a clean, hung or killed job alike.
#pragma once

#include <string>

#include "common/finding.h"

namespace mpitune {

struct Job;

struct Conversion {
  Findings losses;    // what the journals lacked, or why there is no trace
  Findings examined;  // for the caller to print
};

// With `at_job_end`, a trace that is not wanted or would keep the job waiting is left for later. What `examine`
// finds joins the job's findings.
Conversion convert_folder(const std::string& folder, bool at_job_end, Findings (*examine)(const Job&) = nullptr);

}  // namespace mpitune
