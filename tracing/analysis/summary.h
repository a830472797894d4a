// Fills the report from the ranks' running totals. It reads no events, so it covers the whole run in every trace mode.
#pragma once

#include "tracing/analysis/exact_waits.h"
#include "tracing/job/call_sites.h"
#include "tracing/report/report.h"

namespace mpitune {

// Without `exact`, the waits are estimated.
report::Report summarise(const Job& job, const CallSites& sites, const std::optional<ExactWaits>& exact = {});

// Fills in who started the job and when, if the host has recorded that.
void describe_origin(report::JobSummary& summary, const HostMetadata& host);

}  // namespace mpitune
