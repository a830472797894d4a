// The watchdog's picture of a running job, on demand. The question and the answers are files in its output folder.
#pragma once

#include "daemon/diagnosis/job_view.h"

namespace mpitune {

// Throws if no job is running there, or no host answers. `silent` gets the hosts that do not.
JobView ask_for_status(const std::string& folder, Strings& silent);
std::string format_status(const JobView& job, const Strings& silent);

}  // namespace mpitune
