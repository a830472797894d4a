// Which messages the converter keeps, and how it aligns clocks. The job's true history is known here.
#include "tracing/matching/matching.h"

#include <pthread.h>

#include <deque>
#include <numeric>
#include <random>

#include "tests/unit/made_job.h"
#include "tests/unit/support.h"
#include "tracing/matching/in_flight.h"

namespace mpitune {
namespace {

using TruePairs = std::set<std::pair<uint64_t, uint64_t>>;  // the times of a send and of its receive

class Matched {
 public:
  // With so little memory, the logs go through the scratch file.
  explicit Matched(MadeJob& made)
      : job_((made.write(folder_.path()), folder_.path())), result(job_, folder_.path(), 0) {}

  // As a reader of the trace would match them.
  TruePairs pairs() {
    std::map<std::tuple<int, int, int>, std::array<std::deque<uint64_t>, 2>> channels;
    for (int rank = 0; rank < job_.size; ++rank) {
      MessageLog& log = result.scans[rank].log;
      for (uint64_t index = 0; index < log.size(); ++index) {
        const LogEntry entry = log.at(index);
        if (entry.state != LogEntry::State::kKept) continue;
        if (entry.kind == LogEntry::Kind::kSend) channels[{rank, entry.peer, entry.tag}][0].push_back(entry.time);
        if (entry.takes_a_message())
          channels[{entry.peer, rank, entry.tag}][1].push_back(entry.kind == LogEntry::Kind::kPost ? entry.other_time
                                                                                                   : entry.time);
      }
    }
    TruePairs found;
    uint64_t unmatched = 0;
    for (const auto& [key, sides] : channels) {
      for (size_t i = 0; i < sides[1].size(); ++i) found.emplace(sides[0].at(i), sides[1][i]);
      unmatched += sides[0].size() - sides[1].size();
    }
    EXPECT_EQ(unmatched, result.unmatched_sends);
    return found;
  }

 private:
  TemporaryFolder folder_{"/tmp"};
  Job job_;

 public:
  MatchedJob result;
};

// All messages have one length, which so gives nothing away. Requests end in the reverse of their order.
TruePairs talk_at_random(MadeJob& job, std::mt19937& random, int messages, bool receives_all) {
  const auto pick = [&](size_t count) { return static_cast<int>(random() % count); };
  std::map<std::tuple<int, int, int>, std::deque<uint64_t>> under_way;
  TruePairs pairs;
  const auto receive_some = [&](const std::tuple<int, int, int>& channel, std::deque<uint64_t>& sent) {
    const auto [from, to, tag] = channel;
    if (sent.size() >= 2 && pick(2) == 0) {
      const uint64_t request = job.now;
      job.post(to, request);
      job.post(to, request + 1, from, tag);
      pairs.emplace(sent[1], job.receive(to, from, tag, 8, request + 1));
      pairs.emplace(sent[0], job.receive(to, from, tag, 8, request));
      sent.erase(sent.begin(), sent.begin() + 2);
    } else if (!sent.empty()) {
      pairs.emplace(sent[0], job.receive(to, from, tag));
      sent.pop_front();
    }
  };
  while (messages > 0) {
    const std::tuple channel = {pick(job.ranks.size()), pick(job.ranks.size()), pick(3)};
    const auto [from, to, tag] = channel;
    if (pick(5) >= 2) {
      receive_some(channel, under_way[channel]);
    } else {
      under_way[channel].push_back(job.send(from, to, tag));
      --messages;
    }
  }
  for (auto& [channel, sent] : under_way) {
    while (receives_all && !sent.empty()) receive_some(channel, sent);
  }
  return pairs;
}

TEST(Matching, KeepsEveryMessageOfAWholeJob) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    MadeJob job(3);
    const TruePairs truth = talk_at_random(job, random, 100, seed % 2 == 0);
    Matched matched(job);
    EXPECT_EQ(matched.pairs(), truth);
    EXPECT_EQ(matched.result.unmatched_sends, 100 - truth.size());
    EXPECT_FALSE(matched.result.is_partial);
  }
}

TEST(Matching, NeverPairsTheWrongOnesWhateverIsLost) {
  size_t kept = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    MadeJob job(2);
    const TruePairs truth = talk_at_random(job, random, 120, seed % 2 == 0);
    for (int rank = 0; rank < 2; ++rank) {
      for (unsigned losses = random() % 3; losses > 0; --losses) {
        const size_t from = random() % 2 == 0 ? 0 : random() % 300;
        job.lose(rank, from, from + random() % 200);
      }
    }
    const TruePairs found = Matched(job).pairs();
    EXPECT_TRUE(std::ranges::includes(truth, found)) << seed;
    kept += found.size();
  }
  EXPECT_GT(kept, 150 * 30);
}

TEST(Matching, CountsFromTheEndWhereBothRingsHaveWrapped) {
  MadeJob job(2);
  std::vector<uint64_t> sent(10);
  for (uint64_t& time : sent) time = job.send(0, 1);
  TruePairs expected;
  for (int i = 0; i < 8; ++i) {
    if (const uint64_t time = job.receive(1, 0); i >= 4) expected.emplace(sent[i], time);
  }
  job.lose(0, 0, 3 * 4);
  job.lose(1, 0, 3 * 2);
  Matched matched(job);
  EXPECT_EQ(matched.pairs(), expected);
  EXPECT_EQ(matched.result.unmatched_sends, 2);
  EXPECT_TRUE(matched.result.is_partial);
}

TEST(Matching, KeepsWhatLiesBetweenPausesOfAllRanks) {
  std::mt19937 random(1);
  MadeJob job(3);
  TruePairs expected;
  for (int phase = 0; phase < 5; ++phase) {
    for (int rank = 0; rank < 3; ++rank) job.pause(rank, phase % 2 == 0);
    if (TruePairs pairs = talk_at_random(job, random, 40, true); phase % 2 == 1) expected.merge(pairs);
  }
  EXPECT_EQ(Matched(job).pairs(), expected);
}

TEST(Matching, DropsAStreamThatIsOutOfStepAcrossPauses) {
  MadeJob job(2);
  for (int i = 0; i < 6; ++i) {
    if (i == 0 || i == 2 || i == 4) job.pause(0, i != 2);
    if (i == 0 || i == 1 || i == 3) job.pause(1, i != 1);
    job.send(0, 1);
    job.receive(1, 0);
  }
  EXPECT_THAT(Matched(job).pairs(), IsEmpty());
}

TEST(Matching, AReceiveThatWasGivenUpStillTookItsMessage) {
  MadeJob job(2);
  job.post(1, 5, 0, 0);
  job.call(1, MadeJob::kWait, {{.kind = RecordKind::kAbandoned, .second = 5}});
  job.send(0, 1);
  job.send(0, 1, 0, 8, 9);
  job.call(0, MadeJob::kWait, {{.kind = RecordKind::kCancelled, .second = 9}});
  const uint64_t sent = job.send(0, 1);
  const TruePairs expected = {{sent, job.receive(1, 0)}};
  EXPECT_EQ(Matched(job).pairs(), expected);
}

TEST(Matching, TellsWhatIsInFlightOnlyWhereOneAnswerFits) {
  using testing::Optional;
  EXPECT_THAT(messages_in_flight({1, 2}, 0, 0), ElementsAre(Optional(0), Optional(0)));
  EXPECT_THAT(messages_in_flight({1, 2}, 1, 7), ElementsAre(Optional(0), Optional(0)));
  EXPECT_THAT(messages_in_flight({1, 2}, 900, 1000), ElementsAre(Optional(800), Optional(100)));
  EXPECT_THAT(messages_in_flight({1, 5}, -2, -uint64_t{6}), ElementsAre(Optional(-1), Optional(-1)));
  EXPECT_THAT(messages_in_flight({1, 2, 3, 50}, 2, 4),
              ElementsAre(std::nullopt, std::nullopt, std::nullopt, Optional(0)));
  EXPECT_THAT(messages_in_flight({1}, 0, 3), ElementsAre(std::nullopt));
}

TEST(Matching, NeedsLittleStackHoweverManyTagsAreInFlight) {
  const auto search = [](void* counts) -> void* {
    std::vector<uint64_t> envelopes(5000);
    std::iota(envelopes.begin(), envelopes.end(), 1);
    *static_cast<std::vector<std::optional<int64_t>>*>(counts) = messages_in_flight(envelopes, 5000, 1);
    return nullptr;
  };
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, size_t{128} << 10U);
  pthread_t thread{};
  std::vector<std::optional<int64_t>> counts;
  ASSERT_EQ(pthread_create(&thread, &small_stack, search, &counts), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&small_stack);
  EXPECT_EQ(counts, std::vector<std::optional<int64_t>>(5000));
}

TEST(Job, ARanksCostDoesNotGrowWithTheSizeOfTheJob) {
  constexpr int kSize = 2'000'000;
  MadeJob made(40);
  for (auto& rank : made.ranks) {
    const int number = rank.metadata.rank;
    rank.metadata.ranks = kSize;
    rank.metadata.peer_transports = {{"near", "0"}, {"far", fmt::format("1-{}", kSize - 1)}};
    rank.metadata.findings = {{1, {.id = "same", .ranks = {39 - number}, .hosts = {number < 20 ? "b" : "a"}}}};
    made.send(number, 0);
    made.send(number, kSize - 1);
  }
  const TemporaryFolder folder("/tmp");
  made.write(folder.path());
  const Job job(folder.path());
  const uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  for (const auto& [number, rank] : job.ranks) EXPECT_THAT(job.transports_of(rank), ElementsAre("near", "far"));
  EXPECT_LT(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began, 100'000'000U);
  ASSERT_EQ(job.findings.size(), 1U);
  EXPECT_EQ(format_ranges(job.findings[0].ranks), "0-39");
  EXPECT_THAT(job.findings[0].hosts, ElementsAre("b", "a"));
}

// How far each host is from the first, at this true time.
double worst_error(const MadeJob& job, const MatchedJob& result, uint64_t time) {
  double worst = 0;
  for (size_t host = 0; host < job.hosts.size(); ++host) {
    const int64_t error =
        result.clocks[host].at(job.hosts[host].clock(time)) - result.clocks[0].at(job.hosts[0].clock(time));
    worst = std::max(worst, std::abs(static_cast<double>(error)));
  }
  return worst;
}

TEST(Clocks, SkewAndDriftAreFoundFromMessagesOrFromCollectives) {
  for (const bool by_messages : {true, false}) {
    MadeJob job(3, 1);
    job.hosts[1].wall_offset += 3600'000'000'000;
    job.hosts[1].clock = [](uint64_t time) { return time + time / 10'000; };
    job.hosts[2].wall_offset -= 20'000'000;
    job.hosts[2].clock = [](uint64_t time) { return 777 + time - time / 50'000; };
    for (int round = 0; round < 100; ++round, job.now += 1'000'000'000) {
      if (!by_messages) job.allreduce();
      for (int i = 0; by_messages && i < 4; ++i) {
        const int end = i / 2 * 2;
        job.send(i % 2 == 0 ? end : 1, i % 2 == 0 ? 1 : end);
        job.receive(i % 2 == 0 ? 1 : end, i % 2 == 0 ? end : 1);
      }
    }
    const Matched matched(job);
    for (const uint64_t time : {MadeJob::kStarted, job.now}) EXPECT_LT(worst_error(job, matched.result, time), 5000);
  }
}

TEST(Clocks, ThoseThatAgreeAreLeftAloneAndWithNoMessageTheEndOfInitDecides) {
  MadeJob job(3, 1);
  job.hosts[2].wall_offset -= 5'000'000'000;
  job.send(0, 1);
  job.now += 400'000;
  job.receive(1, 0);
  job.send(1, 0);
  job.receive(0, 1);
  EXPECT_EQ(worst_error(job, Matched(job).result, job.now), 0);
}

TEST(Clocks, ARankThatWasPutForwardFallsBackWithoutGoingBack) {
  RankClock clock({});
  clock.advance_to(1000, 1100);
  EXPECT_EQ(clock.at(1000), 1100);
  for (uint64_t time = 1000; time < 9000; ++time) ASSERT_LE(clock.at(time), clock.at(time + 1));
  EXPECT_EQ(clock.at(9000), 9000);
}

}  // namespace
}  // namespace mpitune
