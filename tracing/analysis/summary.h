// Fills the report from the ranks' running totals. It reads no events, so it covers the whole run in every trace mode.
#pragma once

#include "tracing/job/call_sites.h"
#include "tracing/report/report.h"

namespace mpitune {

// Everything but the timeline.
report::Report summarise(const Job& job, const CallSites& sites);

}  // namespace mpitune
