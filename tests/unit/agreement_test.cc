// When rank 0 cannot post its word, the other ranks must not be left waiting for it.
#include <future>
#include <mutex>

#include "common/error.h"
#include "common/json.h"
#include "tests/unit/support.h"
#include "tuner/agent/tuning.h"

namespace mpitune {
namespace {

class BoardThatRefusesOnce : public Board {
 public:
  explicit BoardThatRefusesOnce(std::string key) : refused_(std::move(key)) {}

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
  MemoryBoard values_;
};

// With an empty roster it starts no agent.
Verdict verdict_of_rank(Board& board, int rank) {
  Assignment assignment;
  assignment.launcher.rank = rank;
  assignment.launcher.size = 2;
  return agree_on_verdict(board, assignment, nullptr);
}

TEST(Agreement, AVerdictThatCannotBePostedLeavesAllRanksUntuned) {
  BoardThatRefusesOnce board(kVerdictKey);
  EXPECT_THAT(verdict_of_rank(board, 0).findings.at(0).message, HasSubstr("no room for verdict"));
  EXPECT_THAT(verdict_of_rank(board, 1).changes(), IsEmpty());
}

TEST(Agreement, RankZeroDropsItsVerdictIfAnotherHasGivenUp) {
  MemoryBoard board;
  board.raise(kTuningBroken, "rank 1 left");
  EXPECT_THAT(verdict_of_rank(board, 0).findings.at(0).message, HasSubstr("rank 1 left"));
  EXPECT_EQ(board.peek(kVerdictKey), "{}");
}

TEST(Agreement, ARosterThatCannotBePostedReleasesTheOthers) {
  BoardThatRefusesOnce board("roster");
  auto other = std::async(std::launch::async, [&] { return call_the_roll(board, 1, 2, {}, 3600); });
  EXPECT_THROW(call_the_roll(board, 0, 2, {}, 3600), Error);
  EXPECT_FALSE(other.get().roster.has_value());
}

}  // namespace
}  // namespace mpitune
