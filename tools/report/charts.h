// The page's charts. Each has a bounded number of shapes, whatever the size of the job.
#pragma once

#include "tools/report/markup.h"
#include "tracing/report/report.h"

namespace mpitune::report {

// Each is a section, or nothing if the report lacks its figures.
Markup timeline_section(const Report& report);
Markup traffic_section(const Report& report);
Markup balance_section(const Report& report);

}  // namespace mpitune::report
