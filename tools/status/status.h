// The watchdog's picture of a running job, on demand. The question and the answer are files in its output folder, which
// rank 0's daemon looks at once a second. It asks the other hosts over the overlay.
#pragma once

#include "common/encoding.h"
#include "daemon/diagnosis/job_view.h"

namespace mpitune {

// Throws if no job is running there, or no host answers.
JobView ask_for_status(const std::string& folder);
std::string format_status(const JobView& job);
// docs/troubleshooting.md lists its keys.
Json status_as_json(const JobView& job);

}  // namespace mpitune
