#pragma once

#include "tools/report/summary.h"

namespace mpitune::report {

// One HTML file, which has no script and loads nothing.
std::string format_page(const Summary& summary);

}  // namespace mpitune::report
