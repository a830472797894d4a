// Writes a job's events in the protobuf format of Perfetto, a free trace viewer. A rank is a process. It streams, so
// the size of the trace does not matter here; a browser's memory is what the selection is for.
#pragma once

#include <limits>
#include <string>

namespace mpitune {

struct PerfettoSelection {
  std::string ranks;  // as ranges; empty for all
  // Seconds from the start of the job. A call that crosses a limit is cut there.
  double from = 0;
  double to = std::numeric_limits<double>::infinity();
};

// Replaces the trace in the job's output folder, and returns its path. Throws if the selection names no part of the
// job.
std::string write_perfetto(const std::string& folder, const PerfettoSelection& selection);

}  // namespace mpitune
