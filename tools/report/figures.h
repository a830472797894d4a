// Figures that are computed from a loaded report, and the sentences that the screen and the page share.
#pragma once

#include "tracing/report/report.h"

namespace mpitune::report {

// Ranks wait in MPI for the one with the most work, so the time outside MPI shows which one holds up the others.
struct Balance {
  RankTime busiest;
  RankTime least_busy;
  double mean_seconds_outside_mpi = 0;
  double mpi_share = 0;  // over all ranks
  double imbalance = 0;  // the share of the busiest rank's time outside MPI that an even spread would save
};
std::optional<Balance> balance_of(const Report& report);

double mpi_seconds(const Report& report);
// The functions as call sites without a place, the longest first.
std::vector<CallSite> functions_by_time(const Report& report);
uint64_t message_count(const std::vector<SizeClass>& sizes);
// Joins neighbours until there are no more than `most`.
std::vector<SizeClass> coarsen(const std::vector<SizeClass>& sizes, size_t most);

// The traffic between blocks of neighbouring ranks.
struct TrafficMatrix {
  int ranks = 0;
  int ranks_a_block = 1;
  int blocks = 0;
  std::vector<Flow> cells;  // `from` and `to` are blocks; one for each transport there, in order
};
// Transports from number `most_transports` - 1 on count as one.
TrafficMatrix traffic_matrix(const Report& report, int most_blocks, size_t most_transports);

std::string describe_job(const Report& report);
// Which ranks did not finish or left no record, a line for each exit state.
Strings describe_exits(const Report& report);
// "3 suppressed: 2 left-open, 1 data-race", or nothing.
std::string describe_suppressed(const Report& report);
std::string describe_tuning(const Report& report);
// "NAME=VALUE" or "NAME (unset)" for each variable that mpitune changed.
Strings describe_settings(const Report& report);
std::string describe_rank(const RankTime& rank);
// "4 busy of 6", or nothing.
std::string describe_threads(const RankTime& rank);
// "app.c:12 in solve". Without a source line the function comes first, since the end may be cut off.
std::string describe_place(const std::string& place, const std::string& caller);
std::string size_label(const SizeClass& size);

}  // namespace mpitune::report
