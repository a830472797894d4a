// Turns the facts that the doctor has gathered into findings. It does no I/O.
#pragma once

#include "tools/doctor/checkup.h"

namespace mpitune {

// The most severe come first. A fault that several hosts have is one finding.
Findings judge(const Checkup& checkup);

// Its parts. The messages of the first two do not name the host.
Findings judge_host(const Examination& host, int ranks_on_host);
Findings judge_settings(const Examination& host);
Findings judge_job(const Checkup& checkup);
Findings judge_networks(const Checkup& checkup);
Findings judge_differences(const Checkup& checkup);

}  // namespace mpitune
