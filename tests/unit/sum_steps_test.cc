#include "pmpi/checks/sum_steps.h"

#include <deque>
#include <map>

#include "tests/unit/support.h"

namespace mpitune {
namespace {

// Each rank contributes one bit. The rank `stopped` sends its bit in all its steps at once, and receives nothing.
std::vector<uint64_t> sums_among(int size, int stopped) {
  std::map<std::pair<int, int>, std::deque<uint64_t>> under_way;
  std::vector<uint64_t> sums;
  std::vector<std::deque<SumStep>> steps;
  for (int rank = 0; rank < size; ++rank) {
    sums.push_back(uint64_t{1} << rank);
    const auto own = sum_steps(rank, size);
    steps.emplace_back(own.begin(), own.end());
  }
  for (int turn = 0; turn < 32 * size; ++turn) {
    const int rank = turn % size;
    if (steps[rank].empty()) continue;
    SumStep& step = steps[rank].front();
    if (step.to != kNoPeer) under_way[{rank, std::exchange(step.to, kNoPeer)}].push_back(sums[rank]);
    if (step.from != kNoPeer && rank != stopped) {
      auto& messages = under_way[{step.from, rank}];
      if (messages.empty()) continue;
      sums[rank] = (step.receives_total ? 0 : sums[rank]) + messages.front();
      messages.pop_front();
    }
    steps[rank].pop_front();
  }
  EXPECT_TRUE(all(steps, [](const auto& left) { return left.empty(); }));
  return sums;
}

TEST(SumSteps, EveryRankLearnsTheWholeSum) {
  for (int size = 1; size < 40; ++size) EXPECT_THAT(sums_among(size, -1), testing::Each((uint64_t{1} << size) - 1));
}

TEST(SumSteps, EveryRankLearnsOfOneThatDoesNotWait) {
  for (int size = 1; size < 20; ++size) {
    for (int stopped = 0; stopped < size; ++stopped) {
      for (const uint64_t sum : sums_among(size, stopped)) EXPECT_EQ(sum >> stopped & 1U, 1U);
    }
  }
}

}  // namespace
}  // namespace mpitune
