// When rank 0 cannot post its word, the other ranks must not be left waiting for it.
#include <future>
#include <mutex>

#include "common/error.h"
#include "common/json.h"
#include "pmpi/lifecycle/tuning.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

class StoreThatRefusesOnce : public KeyValueStore {
 public:
  explicit StoreThatRefusesOnce(std::string key) : refused_(std::move(key)) {}

  void post(const std::string& key, const std::string& value) override {
    const std::lock_guard held(lock_);
    if (key == refused_) throw Error("no room for " + std::exchange(refused_, ""));
    values_.post(key, value);
  }
  std::optional<std::string> peek(const std::string& key) override {
    const std::lock_guard held(lock_);
    return values_.peek(key);
  }

 private:
  std::mutex lock_;
  std::string refused_;
  MemoryStore values_;
};

// With an empty roster it starts no agent.
Verdict verdict_of_rank(KeyValueStore& store, int rank) {
  Assignment assignment;
  assignment.launcher.rank = rank;
  assignment.launcher.size = 2;
  return agree_on_verdict(store, assignment, nullptr);
}

TEST(Agreement, AVerdictThatCannotBePostedLeavesAllRanksUntuned) {
  StoreThatRefusesOnce store(kVerdictKey);
  EXPECT_THAT(verdict_of_rank(store, 0).findings.at(0).message, HasSubstr("no room for verdict"));
  EXPECT_THAT(verdict_of_rank(store, 1).changes(), IsEmpty());
}

TEST(Agreement, RankZeroDropsItsVerdictIfAnotherHasGivenUp) {
  MemoryStore store;
  store.raise(kTuningBroken, "rank 1 left");
  EXPECT_THAT(verdict_of_rank(store, 0).findings.at(0).message, HasSubstr("rank 1 left"));
  EXPECT_EQ(store.peek(kVerdictKey), "{}");
}

TEST(Agreement, ARosterThatCannotBePostedReleasesTheOthers) {
  StoreThatRefusesOnce store("roster");
  auto other = std::async(std::launch::async, [&] { return call_the_roll(store, 1, 2, {}, 3600); });
  EXPECT_THROW(call_the_roll(store, 0, 2, {}, 3600), Error);
  EXPECT_FALSE(other.get().roster.has_value());
}

}  // namespace
}  // namespace mpitune
