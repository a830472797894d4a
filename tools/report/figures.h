// What follows from a summary, and the sentences that both forms of the report share.
#pragma once

#include "tools/report/summary.h"

namespace mpitune::report {

// Ranks wait in MPI for the one that has most to do, so it is the time outside MPI that tells who is at fault.
struct Balance {
  RankTime busiest;
  RankTime idlest;
  double mean_own_seconds = 0;
  double mpi_share = 0;  // over all ranks
  double imbalance = 0;  // the share of the busiest rank's own time that an even spread would save
};
std::optional<Balance> balance_of(const Summary& summary);

double mpi_seconds(const Summary& summary);
double message_count(const std::vector<SizeClass>& sizes);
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
TrafficMatrix traffic_matrix(const Summary& summary, int most_blocks, size_t most_transports);

std::string describe_job(const Summary& summary);
// Which ranks did not finish or left no record, a line for each fate.
Strings describe_fates(const Summary& summary);
std::string describe_tuning(const Summary& summary);
std::string describe_outcome(const Trial& trial);
std::string describe_rank(const RankTime& rank);
std::string size_label(const SizeClass& size);
// The trial whose settings the job got.
const Trial* chosen_trial(const Summary& summary);

}  // namespace mpitune::report
