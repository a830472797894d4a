// Advice on why a job is slow: what, where, and what to change. A healthy job gets none.
#pragma once

#include "tracing/analysis/efficiency.h"

namespace mpitune {

struct AdviceFacts {
  const Job& job;
  const CallSites& sites;
  const TimeBudget& budget;
  const WaitTable* waits;  // may be null
  const std::vector<report::File>& files;
};

// At most three notes, each of which could save a tenth of the run, with the largest saving first.
std::vector<report::FindingEntry> advise(const AdviceFacts& facts);

// Each of these gives the advice of one kind, whatever it would save.
using Advice = std::optional<report::FindingEntry>;
// work_advice.cc
Advice on_uneven_work(const AdviceFacts& facts);
Advice on_taking_turns(const AdviceFacts& facts);
Advice on_slow_host(const AdviceFacts& facts);
Advice on_busy_cores(const AdviceFacts& facts);
// transfer_advice.cc
Advice on_small_messages(const AdviceFacts& facts);
Advice on_small_io(const AdviceFacts& facts);
Advice on_slow_network(const AdviceFacts& facts);
Advice on_untuned_collectives(const AdviceFacts& facts);

// "MPI_Recv at app.c:12 (solve)"
std::string describe_call(const std::string& function, const std::string& place, const std::string& caller);

}  // namespace mpitune
