// Makes report.json and traces.otf2 from the journals of a clean, hung or killed job alike.
#pragma once

#include <string>

#include "common/finding.h"

namespace mpitune {

struct Conversion {
  bool has_trace = false;
  Findings losses;  // what the journals lacked, or why there is no trace
};

// With `at_job_end`, a trace that is not wanted or would keep the job waiting is left for later.
Conversion convert_folder(const std::string& folder, bool at_job_end);

}  // namespace mpitune
