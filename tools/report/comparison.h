// What changed from one run to another. Both reports must come from load_report.
#pragma once

#include "tracing/report/report.h"

namespace mpitune::report {

struct NamedReport {
  std::string name;
  Report report;
};

std::string format_comparison_screen(const NamedReport& first, const NamedReport& second);
std::string format_comparison_page(const NamedReport& first, const NamedReport& second);

}  // namespace mpitune::report
