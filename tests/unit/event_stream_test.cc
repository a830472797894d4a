// What a reader of the event stream may rely on, seen without OTF2.
#include <map>
#include <random>

#include "tests/unit/made_job.h"
#include "tests/unit/support.h"
#include "tracing/events/stream.h"

namespace mpitune::events {
namespace {

struct Seen {
  std::vector<std::pair<At, Message>> sends;
  std::vector<std::pair<At, Message>> receives;
  std::vector<std::pair<std::optional<CollectiveId>, uint64_t>> collectives;  // with the bytes sent
  std::optional<Time> end;
};

class RankRecorder final : public RankReader {
 public:
  explicit RankRecorder(Seen& seen) : seen_(seen) {}

  void send(At at, const Message& message) override { seen_.sends.emplace_back(at, message); }
  void receive(At at, const Message& message) override { seen_.receives.emplace_back(at, message); }
  void collective(At at, const Collective& call) override { complete_collective(at, call); }
  void complete_collective(At /*at*/, const Collective& call) override {
    seen_.collectives.emplace_back(call.id, call.bytes_sent);
  }
  void finish(Time end) override { seen_.end = end; }

 private:
  Seen& seen_;
};

class Recorder final : public Reader {
 public:
  explicit Recorder(int size) : ranks(size) {}
  std::unique_ptr<RankReader> open_rank(const RankInfo& rank) override {
    return std::make_unique<RankRecorder>(ranks.at(rank.rank));
  }

  std::vector<Seen> ranks;
};

std::vector<Seen> read_stream(MadeJob& made) {
  const TemporaryFolder folder("/tmp");
  made.write(folder.path());
  const Job job(folder.path());
  const CallSites sites(job, 0);
  Recorder recorder(job.size);
  Stream(job, sites, folder.path()).read({&recorder});
  return recorder.ranks;
}

// Each message has a length of its own, which shows whether its two ends are the right ones.
TEST(EventStream, EveryReceiveNamesItsSendAndTheCorrectedTimeOfThat) {
  MadeJob job(4, 2);
  job.hosts[1].clock = [](uint64_t time) { return time / 100'000 * 100'000; };
  std::mt19937 random(5);
  for (uint64_t bytes = 1; bytes <= 300; ++bytes) {
    const int from = static_cast<int>(random() % 4);
    const int to = static_cast<int>(random() % 4);
    const uint64_t request = bytes % 2 * bytes;
    if (request != 0) job.post(to, request);
    job.send(from, to, 0, bytes);
    job.receive(to, from, 0, bytes, request);
  }
  const std::vector<Seen> ranks = read_stream(job);
  std::map<MessageId, std::tuple<Time, uint64_t, int>> sends;
  for (const Seen& rank : ranks) {
    for (const auto& [at, message] : rank.sends) sends[message.id] = {at.time, message.bytes, message.world_peer};
  }
  ASSERT_EQ(sends.size(), 300U);
  for (int rank = 0; rank < 4; ++rank) {
    for (const auto& [at, message] : ranks[rank].receives) {
      EXPECT_EQ(sends.at(message.id), std::tuple(message.sent_at, message.bytes, rank));
      EXPECT_LT(message.sent_at, at.time);
      sends.erase(message.id);
    }
  }
  EXPECT_THAT(sends, IsEmpty());
}

// Starts and completes the persistent broadcast that call number `initialised_by` made. It sends so many bytes.
void run_persistent(MadeJob& job, int rank, int32_t initialised_by) {
  Record record{0, RecordKind::kCollectiveBegun, MadeJob::kBcastInit, MadeJob::kWorld, 0, initialised_by};
  record.first = initialised_by;
  record.second = job.now;
  job.call(rank, MadeJob::kStartall, {record});
  record.kind = RecordKind::kCollectiveDone;
  job.call(rank, MadeJob::kWait, {record});
}

TEST(EventStream, MembersAgreeOnEachCollectiveWhateverTheOrderOfPersistentStarts) {
  MadeJob job(2);
  job.allreduce();
  for (const int32_t initialised_by : {2, 3, 2}) run_persistent(job, 0, initialised_by);
  for (const int32_t initialised_by : {3, 2, 2}) run_persistent(job, 1, initialised_by);
  const auto call = [](uint64_t number, uint64_t start, uint64_t bytes) {
    return std::pair(std::optional(CollectiveId{0, number, start}), bytes);
  };
  const std::vector<Seen> ranks = read_stream(job);
  EXPECT_THAT(ranks[0].collectives, ElementsAre(call(1, 0, 8), call(2, 1, 2), call(3, 1, 3), call(2, 2, 2)));
  EXPECT_THAT(ranks[1].collectives, testing::UnorderedElementsAreArray(ranks[0].collectives));
}

TEST(EventStream, APersistentStartHasNoIdWhereThatWouldBeAGuess) {
  MadeJob job(2);
  run_persistent(job, 0, 0);
  job.pause(1, true);
  run_persistent(job, 1, 1);
  job.pause(1, false);
  run_persistent(job, 1, 1);
  for (const Seen& rank : read_stream(job)) {
    ASSERT_EQ(rank.collectives.size(), 1U);
    EXPECT_FALSE(rank.collectives[0].first);
  }
}

TEST(EventStream, ARankThatNoJournalHasIsStillOpenedAndFinished) {
  MadeJob job(1);
  job.ranks[0].metadata.ranks = 2;
  const std::vector<Seen> ranks = read_stream(job);
  ASSERT_TRUE(ranks.at(1).end);
  EXPECT_LT(ranks[1].end, ranks[0].end);
}

}  // namespace
}  // namespace mpitune::events
