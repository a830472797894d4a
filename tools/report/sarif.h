// A report's findings in SARIF 2.1.0, which code review tools show on the source lines.
#pragma once

#include "tracing/report/report.h"

namespace mpitune::report {

// A file below the folder `root` is named relative to it.
std::string format_sarif(const Report& report, const std::string& root);

}  // namespace mpitune::report
