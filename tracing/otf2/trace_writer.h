#pragma once

#include <string>

#include "tracing/analysis/job.h"

namespace mpitune {

// Writes traces.otf2, traces.def and traces/ into an empty folder.
void write_trace(const Job& job, const std::string& folder);

}  // namespace mpitune
