// From what the doctor has learnt to findings. Pure.
#pragma once

#include "tools/doctor/checkup.h"

namespace mpitune {

// The gravest first. What several hosts share is one finding.
Findings judge(const Checkup& checkup);

// Its parts. The messages of the first two do not name the host.
Findings judge_host(const Examination& host, int ranks_on_host);
Findings judge_settings(const Examination& host);
Findings judge_job(const Checkup& checkup);
Findings judge_networks(const Checkup& checkup);
Findings judge_differences(const Checkup& checkup);

}  // namespace mpitune
