// What an administrator should act on, from the jobs of the log. Pure. Its texts are harmless on a terminal.
#pragma once

#include "tools/report/table.h"
#include "tracing/log/job_record.h"

namespace mpitune::jobs {

struct Overview {
  std::string summary;
  std::vector<report::Table> tables;  // the most pressing row first
  std::string rules;                  // TOML for the site's file
};

// Not one that was merely ended from outside, as at a time limit.
bool has_failed(const JobRecord& job);

// `jobs` has the earliest first. No table gets more than `most_rows`.
Overview make_overview(const std::vector<JobRecord>& jobs, size_t most_rows);

}  // namespace mpitune::jobs
