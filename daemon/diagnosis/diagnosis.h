// From what each rank is doing to one finding for the job. Pure.
#pragma once

#include "daemon/diagnosis/job_view.h"

namespace mpitune {

struct Diagnosis {
  std::optional<Finding> finding;
  std::vector<CodeAddress> sites;  // as in an Announcement
  bool blames_transport = false;
  bool may_be_late = false;   // some rank has not arrived, or has only just
  bool is_proven = false;     // by their records, some ranks can never go on
  bool is_confirmed = false;  // and their stacks show them inside those calls
};

constexpr const char* kRaiseStallTimeout = "if such waits are normal here, raise MPITUNE_STALL_TIMEOUT";

// For a job with lost hosts, whatever its ranks are doing.
Diagnosis diagnose_lost_hosts(const JobView& job);
Diagnosis diagnose_start_up(const JobView& job);
Diagnosis diagnose_stall(const JobView& job);

}  // namespace mpitune
