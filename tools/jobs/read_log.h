// Reads the job log. Every user can write there, so nothing in it is believed that the file system can tell better.
#pragma once

#include "tracing/log/job_record.h"

namespace mpitune::jobs {

struct Skipped {
  uint64_t damaged = 0;
  uint64_t unreadable = 0;  // as other users' records are
  uint64_t later_format = 0;
  MPITUNE_FIELDS(damaged, unreadable, later_format)
};

struct Log {
  std::vector<JobRecord> records;
  Skipped skipped;
};

// `place` is a folder of records, a file of lines from syslog, or "-" for stdin. Throws if it cannot be read at all.
void read_log(const std::string& place, Log& log);

// One for each job, the earliest first. A job that should have renewed its record by `now` was killed.
std::vector<JobRecord> merge_into_jobs(std::vector<JobRecord> records, uint64_t now);

}  // namespace mpitune::jobs
