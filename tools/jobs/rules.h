// Turns the workarounds in the job log into site rules. An administrator pastes those, and any user can write a
// record, so only what a cached verdict may set gets through.
#pragma once

#include <set>

#include "tracing/log/job_record.h"

namespace mpitune::jobs {

struct CommonWorkaround {
  std::string mpi;
  JobWorkaround workaround;
  uint64_t jobs = 0;
  std::set<uint64_t> users;
  bool only_on_several_hosts = true;
};

// Those that most users need come first.
std::vector<CommonWorkaround> common_workarounds(const std::vector<JobRecord>& jobs);

// A [[rule]] for each that more than one job needs, and that a rule can express.
std::string format_rules(const std::vector<CommonWorkaround>& workarounds, size_t most);

}  // namespace mpitune::jobs
