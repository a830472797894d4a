// Which jobs of the log are shown.
#pragma once

#include "tracing/log/job_record.h"

namespace mpitune::jobs {

// A list that is empty admits all, and any other a job that fits one of its items.
struct Filter {
  uint64_t since = 0;  // seconds since 1970, for the job's start
  uint64_t until = UINT64_MAX;
  Strings users;  // names or numbers
  Strings hosts;  // globs

  [[nodiscard]] bool admits(const JobRecord& job) const;
};

// Reads a local time such as "2026-03-01" or "2026-03-01 14:30", or an age such as "7d". Throws if it is neither.
uint64_t parse_moment(const std::string& text, uint64_t now);

}  // namespace mpitune::jobs
