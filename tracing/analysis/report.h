#pragma once

#include "tracing/analysis/overview.h"
#include "tracing/analysis/places.h"

namespace mpitune {

constexpr int kReportFormat = 1;

// The text of report.json. There is an overview only where a trace was made.
std::string format_report(const Job& job, const SourcePlaces& places, const Overview* overview);

}  // namespace mpitune
