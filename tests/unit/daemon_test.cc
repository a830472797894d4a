// The daemon's side of protocol/messages.h, with the test as its ranks.
#include "common/json.h"
#include "daemon/rank_service.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

class RankServiceTest : public testing::Test {
 protected:
  struct Connection {
    Channel channel;  // the rank's end
    WatchedRank* watched;
  };

  Connection connect() {
    auto [ours, theirs] = socket_pair();
    Connection rank{Channel(std::move(ours)), &service.add_rank(std::move(theirs), getpid())};
    rank.channel.expect<Ready>(0);
    return rank;
  }

  // In `observe`, the daemon makes no folder until there is a finding.
  [[nodiscard]] Hello hello_of(int rank, Mode mode = Mode::kObserve) const {
    Hello hello{.launcher = {.rank = rank, .size = 2, .job = "1", .run = "run"},
                .host = "node1",
                .program = "app",
                .folder = folder.path() + "/out"};
    hello.settings.mode = mode;
    return hello;
  }

  template <class Type>
  void tell(Connection& rank, const Type& message) {
    rank.channel.send(message);
    service.serve(*rank.watched);
  }

  template <class Answer, class Type>
  Answer ask(Connection& rank, const Type& message) {
    tell(rank, message);
    return rank.channel.expect<Answer>(0);
  }

  Connection greeted_rank(int number) {
    Connection rank = connect();
    ask<Welcome>(rank, hello_of(number));
    return rank;
  }

  static bool is_closed(Connection& rank) {
    try {
      rank.channel.receive(0);
      return false;
    } catch (const ChannelClosed&) {
      return true;
    }
  }

  TemporaryFolder folder{"/tmp"};
  Host host;
  RankService service{host};
};

TEST_F(RankServiceTest, TheFirstHelloStartsTheRecorderAndTheWatchdog) {
  Connection rank = connect();
  EXPECT_FALSE(host.recorder || host.watchdog || host.has_live_rank());
  EXPECT_EQ(ask<Welcome>(rank, hello_of(1)).exchange_folder, "");
  EXPECT_TRUE(host.recorder && host.watchdog && host.has_live_rank());
  EXPECT_EQ(rank.watched->metadata.rank, 1);
  EXPECT_EQ(rank.watched->metadata.ranks, 2);
  EXPECT_EQ(rank.watched->metadata.program, "app");
  EXPECT_FALSE(exists(folder.path() + "/out"));
  EXPECT_FALSE(is_closed(rank));
}

TEST_F(RankServiceTest, TheWelcomeNamesTheExchangeFolderOnceThereIsOne) {
  Connection rank = connect();
  EXPECT_THAT(ask<Welcome>(rank, hello_of(0, Mode::kOn)).exchange_folder, testing::StartsWith(folder.path() + "/out/"));
}

TEST_F(RankServiceTest, AMessageOutOfTurnEndsTheConnection) {
  Connection early = connect();
  tell(early, AskForRanks{{0}});
  EXPECT_TRUE(is_closed(early));
  EXPECT_FALSE(host.recorder);
  Connection repeated = greeted_rank(0);
  tell(repeated, hello_of(1));
  EXPECT_TRUE(is_closed(repeated));
  EXPECT_EQ(repeated.watched->metadata.rank, 0);
}

TEST_F(RankServiceTest, AnUnknownOrMalformedMessageEndsOnlyThatConnection) {
  Connection bystander = greeted_rank(0);
  const std::vector<std::function<void(const Channel&)>> mistakes = {
      [](const Channel& channel) { channel.send("Gossip", Json::object()); },
      [](const Channel& channel) { channel.send(Welcome()); },
      [](const Channel& channel) { channel.send("RecordSpan", 7); },
      [](const Channel& channel) {
        channel.send("Leave", Json{{"exit_state", "bored"}});
      },
      [](const Channel& channel) {
        channel.send("UpdateMetadata", Json{{"ranks", "many"}});
      },
      [](const Channel& channel) {
        const std::string frame = "Leave {";
        const auto length = static_cast<uint32_t>(frame.size());
        send_all(channel.fd(), std::string(reinterpret_cast<const char*>(&length), sizeof length) + frame);
      }};
  for (size_t i = 0; i < mistakes.size(); ++i) {
    Connection rank = greeted_rank(1);
    mistakes[i](rank.channel);
    service.serve(*rank.watched);
    EXPECT_TRUE(is_closed(rank)) << i;
  }
  EXPECT_TRUE(ask<RanksSeen>(bystander, AskForRanks{{1}}).any);
  EXPECT_FALSE(ask<RanksSeen>(bystander, AskForRanks{{5}}).any);
}

TEST_F(RankServiceTest, ASpanThatIsSentAgainReplacesTheFirst) {
  Connection rank = greeted_rank(0);
  tell(rank, RecordSpan{{"tuning", 10}});
  tell(rank, RecordSpan{{"trial", 10}});
  tell(rank, RecordSpan{{"trial", 20}});
  tell(rank, RecordSpan{{"tuning", 10, 30}});
  const std::vector<Span>& spans = rank.watched->metadata.spans;
  ASSERT_THAT(names_of(spans), ElementsAre("tuning", "trial", "trial"));
  EXPECT_EQ(spans[0].end, 30);
  EXPECT_EQ(spans[1].end, 0);
}

TEST_F(RankServiceTest, AnUpdateReplacesOnlyWhatItHas) {
  Connection rank = greeted_rank(0);
  const Transport transport = transport_named("ob1/vader", "ob1/tcp on eth0");
  tell(rank, UpdateMetadata{.transport = transport, .cpus = "0-3"});
  rank.watched->metadata_changed = false;
  tell(rank, UpdateMetadata{.cpus = "2"});
  EXPECT_EQ(rank.watched->metadata.transport, transport);
  EXPECT_EQ(rank.watched->metadata.cpus, "2");
  EXPECT_EQ(rank.watched->metadata.ranks, 2);
  EXPECT_TRUE(rank.watched->metadata_changed);
}

TEST_F(RankServiceTest, AFindingIsRecordedForEveryRankAndPrintedByOne) {
  Connection first = greeted_rank(0);
  Connection second = greeted_rank(1);
  const RaiseFinding raised{{feature_off("tuning", "a reason")}};
  EXPECT_EQ(ask<FindingToPrint>(second, raised).finding.value_or(Finding()).message, "tuning is off: a reason");
  EXPECT_FALSE(ask<FindingToPrint>(first, raised).finding);
  EXPECT_EQ(first.watched->metadata.findings.size(), 1);
  EXPECT_EQ(second.watched->metadata.findings.size(), 1);
  EXPECT_TRUE(ask<FindingToPrint>(first, RaiseFinding{{feature_off("counters", "another reason")}}).finding);
}

TEST_F(RankServiceTest, OnlyTheLastRankToLeaveWaitsForTheResults) {
  Connection first = greeted_rank(0);
  Connection second = greeted_rank(1);
  EXPECT_FALSE(ask<Farewell>(first, Leave{ExitState::kFinalized}).results_are_due);
  EXPECT_TRUE(ask<Farewell>(second, Leave{ExitState::kAborted}).results_are_due);
  EXPECT_EQ(first.watched->metadata.exit_state, ExitState::kFinalized);
  EXPECT_EQ(second.watched->metadata.exit_state, ExitState::kAborted);
  EXPECT_FALSE(host.has_live_rank());
}

}  // namespace
}  // namespace mpitune
