// What `basic` compares across ranks once the job has ended, from the journals, and so without any message.
#pragma once

#include "tracing/job/job.h"

namespace mpitune {

Findings examine_job(const Job& job);

}  // namespace mpitune
