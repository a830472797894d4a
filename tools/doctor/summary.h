// The doctor's output.
#pragma once

#include "tools/doctor/checkup.h"

namespace mpitune {

// A table of what was seen, and the findings.
std::string format_checkup(const Checkup& checkup, const Findings& findings);
std::string checkup_as_json(const Checkup& checkup, const Findings& findings, bool healthy);

}  // namespace mpitune
