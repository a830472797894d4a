// The page's pictures. Each has a bounded number of shapes, whatever the size of the job.
#pragma once

#include "tools/report/markup.h"
#include "tools/report/summary.h"

namespace mpitune::report {

// Each is a section, or nothing if the report lacks its figures.
Markup timeline_section(const Summary& summary);
Markup traffic_section(const Summary& summary);
Markup balance_section(const Summary& summary);

}  // namespace mpitune::report
