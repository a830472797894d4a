// The report as text for a terminal. It always fits the size below, and says where a list was shortened to fit.
#pragma once

#include "tracing/report/report.h"

namespace mpitune::report {

constexpr size_t kScreenColumns = 100;
constexpr size_t kScreenLines = 50;

// `report` must come from load_report.
std::string format_screen(const Report& report);

}  // namespace mpitune::report
