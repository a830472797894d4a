// Where the ranks' time went, and the efficiencies of the POP method that follow from it.
#pragma once

#include "tracing/analysis/waits.h"

namespace mpitune {

// Between MPI_Init and MPI_Finalize: all the time, and that in MPI. Threads' calls may overlap, hence a limit.
std::pair<uint64_t, uint64_t> working_time(const RankMetadata& metadata);

// In seconds, without the time that MPI_Pcontrol paused. A rank's work is its first thread's time outside MPI.
struct TimeBudget {
  std::map<int, double> work;  // by rank
  double run = 0;              // the longest of any rank
  double mean_work = 0;
  double most_work = 0;
  std::optional<double> ideal;  // the run on a network that takes no time
  WaitTable::Seconds mean_wait;
};

// Nothing for a run that is too short to judge, that lacks a rank's journal, or that spent its time in a hang.
std::optional<TimeBudget> time_budget(const Job& job, const WaitTable* waits);

report::Efficiency efficiency_of(const TimeBudget& budget);

// The parallel efficiency of these ranks alone, as a host can tell it without the others. Nothing as for time_budget.
std::optional<double> parallel_efficiency(const std::vector<RankMetadata>& ranks);

}  // namespace mpitune
