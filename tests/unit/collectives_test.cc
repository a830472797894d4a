#include <random>

#include "tests/unit/support.h"
#include "tuner/cache/cache.h"
#include "tuner/collectives/plan.h"

namespace mpitune {
namespace {

constexpr CallClass kLargeAllreduce = CallClass::of(TunedFunction::kAllreduce, false, 200000);

RankPlacement dealt_in_turn(int ranks, int hosts) {
  std::vector<int> of_rank(ranks);
  for (int rank = 0; rank < ranks; ++rank) of_rank[rank] = rank % hosts;
  return RankPlacement(of_rank);
}

// Calls of one class, each as long as its algorithm's time and some noise.
struct SimulatedCalls {
  explicit SimulatedCalls(const CallClass& of = kLargeAllreduce, const std::optional<AlgorithmChoice>& cached = {})
      : selection(of, alternatives_for(of, dealt_in_turn(8, 2)), cached) {}

  double one_call(Algorithm algorithm) {
    const double seconds = (times.contains(algorithm) ? times.at(algorithm) : others) * (1 + noise());
    total += seconds;
    ++calls_with[algorithm];
    return seconds;
  }
  void run(uint64_t calls) {
    for (uint64_t call = 0; call < calls; ++call) {
      const Stretch stretch = selection.stretch();
      const double seconds = one_call(stretch.algorithm);
      timing.least = done == 0 ? seconds : std::min(timing.least, seconds);
      timing.mean += seconds / static_cast<double>(stretch.calls);
      if (++done < stretch.calls) continue;
      timing.bytes = stretch.algorithm == Algorithm::kDefault ? default_bytes : 1;
      selection.advance(std::exchange(timing, {}));
      done = 0;
    }
  }
  [[nodiscard]] Algorithm chosen() const { return selection.choice().algorithm; }

  Selection selection;
  std::map<Algorithm, double> times = {{Algorithm::kDefault, 0.1}};
  double others = 0.1;
  double default_bytes = 1;
  std::function<double()> noise = [] { return 0.0; };
  std::map<Algorithm, uint64_t> calls_with;
  double total = 0;
  Timing timing;
  uint64_t done = 0;
};

TEST(RankPlacement, ListsEachRankOnceAndDependsOnlyOnTheGrouping) {
  EXPECT_TRUE(holds([] {
    const auto hosts = *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 6)));
    const RankPlacement placement(hosts);
    std::vector<int> renamed;
    for (int rank = 0; rank < placement.ranks(); ++rank) {
      const int host = placement.host_of(rank);
      RC_ASSERT(placement.rank_at(host, placement.local_rank_of(rank)) == rank);
      RC_ASSERT(placement.ranks_on(host) == std::count(hosts.begin(), hosts.end(), hosts[rank]));
      renamed.push_back(100 - hosts[rank]);
    }
    RC_ASSERT(RankPlacement(renamed).signature() == placement.signature());
  }));
  EXPECT_NE(RankPlacement({0, 0, 1, 1}).signature(), dealt_in_turn(4, 2).signature());
}

TEST(CallClass, EachHasAnIndexOfItsOwn) {
  std::set<size_t> indices = {CallClass().index()};
  for (const TunedFunction function : kTunedFunctions) {
    for (uint64_t bytes = 1; function != TunedFunction::kBarrier && bytes <= kLargestTunedBuffer; bytes *= 2) {
      EXPECT_TRUE(indices.insert(CallClass::of(function, false, bytes).index()).second);
      EXPECT_TRUE(!is_reduction(function) || indices.insert(CallClass::of(function, true, bytes).index()).second);
    }
  }
  EXPECT_LT(*indices.rbegin(), CallClass::kCount);
}

TEST(CallClass, EmptyHugeAndEagerCallsAreLeftAlone) {
  EXPECT_FALSE(has_tunable_size(TunedFunction::kAllreduce, 0, 4));
  EXPECT_FALSE(has_tunable_size(TunedFunction::kBcast, 1024, 4));
  EXPECT_FALSE(has_tunable_size(TunedFunction::kBcast, uint64_t{3} << 30U, 4));
  EXPECT_FALSE(has_tunable_size(TunedFunction::kAllgather, 1 << 20, 2048));
  EXPECT_TRUE(has_tunable_size(TunedFunction::kAllgather, 1 << 20, 1024));
}

TEST(Alternatives, NeedHostsToShareAndBoundedScratch) {
  const auto alltoall = [](uint64_t bytes) { return CallClass::of(TunedFunction::kAlltoall, false, bytes); };
  EXPECT_TRUE(alternatives_for(alltoall(64), dealt_in_turn(256, 4)).has(Algorithm::kByHost));
  EXPECT_FALSE(alternatives_for(alltoall(4096), dealt_in_turn(256, 4)).has(Algorithm::kByHost));
  EXPECT_EQ(alternatives_for(CallClass(), dealt_in_turn(4, 1)).count, 0U);
  EXPECT_EQ(alternatives_for(CallClass(), dealt_in_turn(4, 4)).count, 0U);
}

TEST(OwnAlgorithm, ItsNumberComesFromTheDescriptionOrNotAtAll) {
  const std::string description = "Variable to select it\nauto - Internal\nnb   - Force it\nring - Force it";
  EXPECT_EQ(number_of_value(description, "ring"), 2);
  EXPECT_FALSE(number_of_value(description, "tree"));
  EXPECT_FALSE(number_of_value("Variable to select it", "ring"));
  EXPECT_FALSE(number_of_value("Variable\nauto - Internal,\n and more\nring - Force it", "ring"));
  EXPECT_FALSE(number_of_value("Variable\nnb - Force it\nring - Force it", "ring"));
}

TEST(ElementKind, OnlyIntegersAreExact) {
  EXPECT_EQ(element_kind("MPI_INTEGER8", 8), ElementKind::kInteger);
  EXPECT_EQ(element_kind("MPI_2INT", 8), ElementKind::kInteger);
  EXPECT_EQ(element_kind("MPI_SHORT", 2), ElementKind::kNarrowInteger);
  for (const char* name : {"MPI_LONG_DOUBLE", "MPI_FLOAT_INT", "MPI_2REAL", "MPI_C_COMPLEX", "MPI_DOUBLE_PRECISION"})
    EXPECT_EQ(element_kind(name, 8), ElementKind::kFloating) << name;
  for (const char* name : {"MPI_PACKED", "MPI_WCHAR", "MPIX_BFLOAT16", "my INT", ""})
    EXPECT_EQ(element_kind(name, 4), ElementKind::kOther) << name;
}

TEST(Selection, AClearWinnerPaysWithin200Calls) {
  SimulatedCalls job;
  job.times[Algorithm::kByHost] = 0.1 / 2.4;
  job.run(200);
  EXPECT_EQ(job.chosen(), Algorithm::kByHost);
  EXPECT_NEAR(job.selection.choice().gain, 2.4, 0.01);
  EXPECT_LT(job.total, 200 * 0.1 / 2);
}

TEST(Selection, TheBestOfSeveralWinnersIsFound) {
  SimulatedCalls job;
  job.times.insert({{Algorithm::kByHost, 0.05}, {Algorithm::kByHostInSlices, 0.02}});
  job.run(3000);
  EXPECT_EQ(job.chosen(), Algorithm::kByHostInSlices);
  EXPECT_NEAR(job.selection.choice().gain, 5, 0.01);
}

TEST(Selection, TheDefaultKeepsItsPlaceAgainstASmallGainOrSmallerCalls) {
  SimulatedCalls close;
  close.others = 0.09;
  close.run(10000);
  EXPECT_EQ(close.chosen(), Algorithm::kDefault);
  SimulatedCalls smaller;
  smaller.others = 0.06;
  smaller.default_bytes = 1.7;
  smaller.run(10000);
  EXPECT_EQ(smaller.chosen(), Algorithm::kDefault);
}

TEST(Selection, ExploringCostsItsShareAndOneTry) {
  EXPECT_TRUE(holds([] {
    SimulatedCalls job;
    const int slowdown = *rc::gen::inRange(1, 30);
    const int calls = *rc::gen::inRange(1, 5000);
    job.others = 0.1 * slowdown;
    job.run(calls);
    RC_ASSERT(job.total <= (0.1 * calls + 2 * job.others) * (1 + 2 * Selection::kShareOfTime));
  }));
}

TEST(Selection, AClassThatTakesLittleTimeIsLeftAlone) {
  SimulatedCalls job(CallClass::of(TunedFunction::kAllreduce, false, 8));
  job.times[Algorithm::kDefault] = 5e-6;
  job.others = 1e-6;
  job.run(15000);
  EXPECT_EQ(job.calls_with.size(), 1U);
  job.run(100000);
  EXPECT_EQ(job.chosen(), Algorithm::kByHost);
}

// Half of the calls lose their core, for up to 30 times their own length.
TEST(Selection, NoiseAloneChoosesInFewerThanOneRunOf200) {
  std::mt19937 random(17);
  int false_winners = 0;
  for (int run = 0; run < 1000; ++run) {
    SimulatedCalls job;
    job.noise = [&] { return random() % 2 == 0 ? 0 : static_cast<double>(random() % 3000) / 100; };
    job.run(200);
    false_winners += job.chosen() != Algorithm::kDefault ? 1 : 0;
  }
  EXPECT_LT(false_winners, 5);
}

TEST(Selection, ACachedWinnerRunsAtOnceAndGoesWhenItFallsBehind) {
  SimulatedCalls job(kLargeAllreduce, AlgorithmChoice{Algorithm::kByHost, 2});
  job.times[Algorithm::kByHost] = 0.05;
  job.run(20);
  EXPECT_EQ(job.calls_with[Algorithm::kByHost], 20U);
  job.run(100000);
  EXPECT_EQ(job.chosen(), Algorithm::kByHost);
  job.times[Algorithm::kByHost] = 0.11;
  job.run(530);
  EXPECT_EQ(job.chosen(), Algorithm::kDefault);
}

TEST(Selection, ACachedChoiceForAnInexactSumNeverChanges) {
  SimulatedCalls job(CallClass::of(TunedFunction::kAllreduce, true, 200000), AlgorithmChoice{Algorithm::kByHost, 2});
  job.others = 1;
  job.run(5000);
  EXPECT_EQ(job.calls_with[Algorithm::kByHost], 5000U);
}

TEST(Selection, ACachedAlgorithmThatDoesNotApplyIsIgnored) {
  EXPECT_EQ(SimulatedCalls(kLargeAllreduce, AlgorithmChoice{Algorithm::kPairwise, 2}).chosen(), Algorithm::kDefault);
}

TEST(CollectiveCache, LaterChoicesJoinOrReplaceTheStoredOnes) {
  const TemporaryFolder folder("/tmp");
  Cache cache({.cache = folder.path()});
  const auto store = [&](const CallClass& calls, Algorithm algorithm) {
    cache.store_collective_choices("job", "", {"shape", 4, 2, {StoredChoice::of(calls, {algorithm, 2})}});
  };
  store(kLargeAllreduce, Algorithm::kByHost);
  store(CallClass(), Algorithm::kByHost);
  store(kLargeAllreduce, Algorithm::kDefault);
  const CollectivePlan plan{.cached = cache.collective_choices("job")};
  EXPECT_TRUE(plan.may_have_winner(4, CallClass()));
  EXPECT_FALSE(plan.may_have_winner(4, kLargeAllreduce));
  EXPECT_TRUE(plan.choice_for("shape", kLargeAllreduce));
  EXPECT_FALSE(plan.choice_for("another shape", kLargeAllreduce));
  EXPECT_TRUE(cache.collective_choices("another job").empty());
}

TEST(CollectiveCache, TheSampleOfFormat1Opens) {
  const CacheEntry entry = parse_cache_entry(read_fact(source_path("tests/samples/collectives-1.verdict.json")));
  EXPECT_FALSE(has_expired(entry));
  const CollectivePlan plan{.cached = {entry.collectives}};
  const auto choice =
      plan.choice_for(dealt_in_turn(4, 2).signature(), CallClass::of(TunedFunction::kAllgather, false, 262144));
  EXPECT_EQ(choice.value_or(AlgorithmChoice()).algorithm, Algorithm::kByHost);
}

}  // namespace
}  // namespace mpitune
