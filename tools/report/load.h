// Reads report.json for display. The screen and the page rely on what this guarantees, whatever the file holds:
// - No text has a control character, and the program and the outcome have a name.
// - Findings are sorted with the most severe first, call sites and waits by falling time, sizes and ranks by rising
// number.
// - No rank spends more time in MPI than it has, and every pair's transport is in the list.
// - One-sided traffic is among the pairs, with a transport of that name.
// - The timeline is of bounded size, and every row has a share from 0 to 1 for each activity and bin.
#pragma once

#include <string_view>

#include "tracing/report/report.h"

namespace mpitune::report {

// Throws if the text is not a report, or has a later format.
Report load_report(std::string_view text);

}  // namespace mpitune::report
