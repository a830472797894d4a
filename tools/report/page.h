// The report as one HTML file, which has no script and loads nothing. Text from the job stays text.
#pragma once

#include "tools/report/markup.h"
#include "tracing/report/report.h"

namespace mpitune::report {

// `report` must come from load_report.
std::string format_page(const Report& report);

std::string whole_page(const std::string& title, const Markup& body);

}  // namespace mpitune::report
