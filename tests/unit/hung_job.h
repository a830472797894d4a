// The views of a generated job that has deadlocked, for tests and benchmarks.
#pragma once

#include "daemon/diagnosis/job_view.h"

namespace mpitune {

// All have exchanged with their neighbours. Then ranks 0 and 1 wait for each other, and the rest in a collective.
inline JobView view_of_hung_host(int first, int count, int ranks) {
  JobView host{.ranks = ranks};
  for (int rank = first; rank < first + count; ++rank) {
    const bool in_cycle = rank < 2;
    const Wait wait = in_cycle ? Wait{Wait::kReceive, "MPI_Recv", 1, 1 - rank}
                               : Wait{Wait::kCollective, "MPI_Barrier", 1, kAny, 0, 33};
    host.threads.push_back({.rank = rank,
                            .host = fmt::format("node{}", first),
                            .call = wait.function,
                            .waited = 300.0 + rank % 7,
                            .waits = {wait}});
    std::vector<Frame>& frames = host.threads.back().stack.frames;
    frames.assign(6, {{"/usr/lib/libmpi.so", 64U + first % 13}, "progress"});  // each host is caught elsewhere
    frames.push_back({{"/opt/lib/mpitune/binding-mpich.so", 8}});
    frames.insert(frames.end(), 5, {{"/opt/app", in_cycle ? 16U : 32U}, "solve"});
    RankView& state = host.states.emplace_back(RankView{rank, {.is_whole = true}});
    state.snapshot.communicators = {{1, fmt::format("0-{}", ranks - 1), in_cycle ? 32U : 33U}};
    state.traffic = {{(rank + 1) % ranks, 9, 0, 0, 9}, {(rank + ranks - 1) % ranks, 9, 0, 0, 9}};
  }
  for (uint64_t number = 1; number <= 32; ++number)
    host.latest_collectives.push_back({{0, 1, number, "MPI_Barrier"}, RankSet::between(first, first + count)});
  return host;
}

}  // namespace mpitune
