// The report's timeline from the daemons' samples, for a run whose events were not all kept.
#pragma once

#include "tracing/job/job.h"
#include "tracing/report/report.h"

namespace mpitune {

// Nothing if no rank has samples.
std::optional<report::Timeline> sampled_timeline(const Job& job);

}  // namespace mpitune
