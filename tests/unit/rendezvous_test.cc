#include <mutex>
#include <thread>

#include "common/clock.h"
#include "tests/unit/support.h"
#include "tuner/rendezvous/group.h"
#include "tuner/rendezvous/roll_call.h"

namespace mpitune {
namespace {

// A launcher's name service: short values, and no second publish.
class FakeNames : public NameServiceStore {
 public:
  FakeNames() : NameServiceStore("run", kLongest) {}

 private:
  static constexpr size_t kLongest = 120;
  void publish(const std::string& name, const std::string& text) override {
    const std::lock_guard held(lock_);
    if (text.size() > kLongest || contains(text, " ") || !names_.emplace(name, text).second) throw Error("refused");
  }
  std::optional<std::string> look_up(const std::string& name) override {
    const std::lock_guard held(lock_);
    return names_.contains(name) ? std::optional(names_[name]) : std::nullopt;
  }

  std::mutex lock_;
  Variables names_;
};

void as_ranks(int size, const std::function<void(int)>& body) {
  std::vector<std::jthread> ranks;
  ranks.reserve(size);
  for (int rank = 0; rank < size; ++rank) ranks.emplace_back(body, rank);
}

TEST(KeyValueStore, CarriesAnyBytes) {
  EXPECT_TRUE(holds([](const std::vector<char>& bytes, uint8_t copies) {
    std::string value;
    for (int copy = 0; copy < copies % 20; ++copy) value.append(bytes.begin(), bytes.end());
    FakeNames store;
    RC_ASSERT(!store.peek("key"));
    store.post("key", value);
    store.raise("key");
    RC_ASSERT(store.peek("key").value() == value);
  }));
}

TEST(Group, GathersInOrderAtEverySize) {
  for (int size = 1; size <= 9; ++size) {
    FakeNames store;
    as_ranks(size, [&](int rank) {
      Group group(store, "g", rank, size, [] { return true; });
      EXPECT_EQ(group.all_gather(std::to_string(rank)), std::string("012345678").substr(0, size));
    });
  }
}

TEST(RollCall, OneRankNamesExactlyTheAbsent) {
  FakeNames store;
  std::vector<RollCall> calls(6);
  as_ranks(6, [&](int rank) {
    if (rank != 0 && rank != 4) calls[rank] = call_the_roll(store, rank, 6, {}, 0.5);
  });
  for (int rank = 0; rank < 6; ++rank)
    EXPECT_EQ(calls[rank].absent, (rank == 1 ? std::vector{0, 4} : std::vector<int>()));
}

TEST(RollCall, NeverSplitsTheJobHoweverTheTimingFalls) {
  EXPECT_TRUE(holds([](std::array<uint8_t, 4> delays, std::array<uint8_t, 4> patience) {
    FakeNames store;
    std::atomic<int> agreed = 0;
    as_ranks(4, [&](int rank) {
      sleep_seconds(delays[rank] * 1e-5);
      agreed += call_the_roll(store, rank, 4, {}, patience[rank] * 5e-5).roster ? 1 : 0;
    });
    RC_ASSERT(agreed % 4 == 0);
  }));
}

TEST(RollCall, ASecondProgramInARankDoesNotTakeTheFirstOnesStore) {
  FakeNames store;
  EXPECT_TRUE(call_the_roll(store, 0, 1, {}, 1).roster);
  EXPECT_TRUE(call_the_roll(store, 0, 1, {}, 1).repeated);
}

TEST(Roster, TakesAtMostTwoRanksAHostAndPrefersOneThatDiffers) {
  const Roster roster =
      make_roster({{"a", "", "x"}, {"b", "", "x"}, {"a", "", "x"}, {"a", "", "y"}, {"c"}, {"b", "", "x"}});
  EXPECT_THAT(roster.trial_ranks(), ElementsAre(0, 3, 1, 5, 4));
  EXPECT_THAT(roster.objections, IsEmpty());
}

}  // namespace
}  // namespace mpitune
