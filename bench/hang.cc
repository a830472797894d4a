// Times the watchdog's analysis, from the hosts' answers to the finding, on generated jobs that have deadlocked.
#include "common/clock.h"
#include "common/json.h"
#include "daemon/diagnosis/diagnosis.h"

namespace mpitune {
namespace {

// All have exchanged with their neighbours. Then two wait for each other, and the rest in a collective.
JobView hung_host(int first, int count, int ranks) {
  JobView host{.ranks = ranks};
  for (int rank = first; rank < first + count; ++rank) {
    const bool in_cycle = rank < 2;
    const Wait wait = in_cycle ? Wait{Wait::kReceive, "MPI_Recv", 1, 1 - rank}
                               : Wait{Wait::kCollective, "MPI_Barrier", 1, kAny, 0, 33};
    host.threads.push_back(
        {.rank = rank, .host = fmt::format("node{}", first), .call = wait.function, .waited = 300, .waits = {wait}});
    host.threads.back().stack.frames.assign(12, {{"/opt/app", in_cycle ? 16U : 32U}, "solve"});
    RankView& state = host.states.emplace_back(RankView{rank, {.is_whole = true}});
    state.snapshot.communicators = {{1, fmt::format("0-{}", ranks - 1), in_cycle ? 32U : 33U}};
    state.traffic = {{(rank + 1) % ranks, 9, 0, 0, 9}, {(rank + ranks - 1) % ranks, 9, 0, 0, 9}};
    for (uint64_t number = 1; number <= 32; ++number)
      state.latest_collectives.push_back({rank, 1, number, "MPI_Barrier"});
  }
  return host;
}

double seconds_for(int ranks) {
  constexpr int kRanksAHost = 100;
  Strings answers;
  for (int first = 0; first < ranks; first += kRanksAHost)
    answers.push_back(encode(hung_host(first, kRanksAHost, ranks)));
  const double start = now_seconds();
  JobView job{.ranks = ranks, .limit = 300};
  for (const auto& answer : answers) job.add(decode<JobView>(answer));
  const Finding finding = diagnose_stall(job).finding.value_or(Finding());
  const double seconds = now_seconds() - start;
  fmt::print("hang analysis, {} ranks: {:.3f} s, {} of {}\n", ranks, seconds, finding.id, name_ranks(finding.ranks));
  return seconds;
}

}  // namespace
}  // namespace mpitune

int main() try {
  const double small = mpitune::seconds_for(1000);
  fmt::print("ratio: {:.1f}\n", mpitune::seconds_for(10000) / small);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
