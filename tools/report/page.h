// The report as one HTML file, which has no script and loads nothing. Text from the job stays text.
#pragma once

#include "tracing/report/report.h"

namespace mpitune::report {

// `report` must come from load_report.
std::string format_page(const Report& report);

}  // namespace mpitune::report
