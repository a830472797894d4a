// The converter: makes report.json and traces.otf2 from a job's journals, whether the job completed, hung or was
// killed. Each file is replaced whole or not at all.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/finding.h"
#include "tracing/log/job_record.h"

namespace mpitune {

struct Job;

using Examine = std::function<Findings(const Job&)>;

struct Conversion {
  Findings losses;           // what the journals lacked, or why there is no trace
  Findings examined;         // what `examine` found, unless it is suppressed
  bool is_unwanted = false;  // by MPITUNE_KEEP=findings; there is then no trace
  JobRecord record;          // for the job log
};

// With `at_job_end`, no trace is made if the settings want none or if it would keep the job waiting. The findings of
// `examine` are added to the job's.
Conversion convert_folder(const std::string& folder, bool at_job_end, const Examine& examine = {});
// At the job's end, for the daemon and `mpitune run`. Whichever comes second does nothing, since the user may be
// reading the results by then.
std::optional<Conversion> convert_once(const std::string& folder, const Examine& examine);
// Nothing if the folder has no report.
std::optional<report::Report> read_report_in(const std::string& folder);

}  // namespace mpitune
