#pragma once

#include "tools/report/summary.h"

namespace mpitune::report {

constexpr size_t kScreenColumns = 100;
constexpr size_t kScreenLines = 50;

// Lists are shortened until all fits.
std::string format_screen(const Summary& summary);

}  // namespace mpitune::report
