#include "tuner/rendezvous/rendezvous.h"

#include <sys/mman.h>

#include <mutex>
#include <random>
#include <thread>

#include "daemon/overlay/overlay.h"
#include "tests/unit/private_network.h"
#include "tuner/agent/introduction.h"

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

// Ranks are threads, two to a host, and each host has a real overlay.
struct FakeJob {
  explicit FakeJob(int host_count) : hosts(host_count), results(2 * host_count) {}

  struct Host {
    std::optional<Overlay> overlay{std::in_place};
    std::string overlay_name = overlay->socket_name();
    Fd page{memfd_create("page", 0)};
  };
  struct Result {
    bool used_store = false;
    Resolution resolution;
    std::optional<RollFailure> failure;
    std::string why_no_tree;
  };

  void run_rank(int rank) {
    Result& result = results[rank];
    const Host& host = hosts[rank / 2];
    Rendezvous rendezvous({.rank = rank,
                           .size = static_cast<int>(results.size()),
                           .local = {rank % 2 == 0, hosts.size() == 1},
                           .overlay_name = host.overlay_name,
                           .host_page = host.page.get(),
                           .ports = ports,
                           .connect_limit = connect_limit,
                           .roll_limit = limit,
                           .open_store = [&]() -> KeyValueStore& {
                             result.used_store = true;
                             return store;
                           },
                           .own_roll_limit = [this] { return limit; }});
    rendezvous.call_the_roll({.host = std::to_string(rank / 2)});
    after_roll_call(rank);
    result.resolution = rendezvous.resolve("verdict");
    result.failure = rendezvous.failure();
    result.why_no_tree = rendezvous.why_no_tree();
  }

  // `arrives` may wait, and says whether the rank has the library.
  void run(const std::function<bool(int rank)>& arrives = [](int /*rank*/) { return true; }) {
    std::vector<std::jthread> ranks;
    ranks.reserve(results.size());
    for (int rank = 0; rank < std::ssize(results); ++rank)
      ranks.emplace_back([&, rank] { arrives(rank) ? run_rank(rank) : void(); });
  }

  [[nodiscard]] std::string ranks_where(const std::function<bool(const Result&)>& is_so) const {
    std::vector<int> ranks;
    for (int rank = 0; rank < std::ssize(results); ++rank) {
      if (is_so(results[rank])) ranks.push_back(rank);
    }
    return format_ranges(ranks);
  }
  [[nodiscard]] std::string tuned() const {
    return ranks_where([](const Result& result) { return result.resolution.verdict == "verdict"; });
  }

  FakeNames store;
  std::vector<Host> hosts;
  std::vector<Result> results;
  Ports ports;
  double limit = 30;
  double connect_limit = 20;
  std::function<void(int)> after_roll_call = [](int /*rank*/) {};
};

using RollCall = InPrivateNetwork;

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

TEST_F(RollCall, OneRankAHostUsesTheStoreAndNoneInAJobOnOneHost) {
  FakeJob job(3);
  job.run();
  EXPECT_EQ(job.tuned(), "0-5");
  EXPECT_EQ(job.ranks_where(std::mem_fn(&FakeJob::Result::used_store)), "0,2,4");
  EXPECT_TRUE(job.results[5].resolution.has_whole_tree);
  FakeJob small(1);
  small.run();
  EXPECT_EQ(small.tuned(), "0-1");
  EXPECT_EQ(small.ranks_where(std::mem_fn(&FakeJob::Result::used_store)), "");
}

TEST_F(RollCall, OneRankNamesExactlyTheAbsent) {
  for (const auto& [absent, speaker] : {std::pair{std::vector{3, 4}, "0"}, std::pair{std::vector{0, 5}, "1"}}) {
    FakeJob job(3);
    job.limit = 2;
    job.run([&gone = absent](int rank) { return !has(gone, rank); });
    ASSERT_EQ(job.ranks_where([](const auto& result) { return result.failure.has_value(); }), speaker);
    EXPECT_EQ(job.results[std::stoi(speaker)].failure->absent.list(), absent);
    EXPECT_EQ(job.tuned(), "");
  }
}

TEST_F(RollCall, WithoutAPortItGoesThroughTheStore) {
  FakeJob job(3);
  job.ports = {"20000", "20000"};
  job.run();
  EXPECT_EQ(job.tuned(), "0-5");
  EXPECT_FALSE(job.results[0].resolution.has_whole_tree);
  EXPECT_THAT(job.results[0].why_no_tree, HasSubstr("no TCP port"));
  EXPECT_EQ(job.ranks_where(std::mem_fn(&FakeJob::Result::used_store)), "0,2,4");
}

TEST_F(RollCall, ADaemonThatGoesAfterItsRanksWereCountedSplitsNothing) {
  for (const int victim : {0, 1}) {
    FakeJob job(2);
    job.limit = 5;
    job.after_roll_call = [&](int rank) {
      if (rank == 0) job.hosts[victim].overlay.reset();
    };
    job.run();
    EXPECT_EQ(job.tuned(), "0-3");
  }
}

TEST_F(RollCall, NeverSplitsTheJobHoweverTheTimingFalls) {
  std::mt19937 random(1);
  for (int round = 0; round < 24; ++round) {
    FakeJob job(2);
    job.limit = job.connect_limit = 0.1;
    std::array<double, 5> delays{};
    for (double& delay : delays) delay = random() % 3 == 0 ? static_cast<double>(random() % 150) * 1e-3 : 0;
    const std::jthread killer([&, victim = random() % 4] {
      sleep_seconds(delays[4] / 10);
      if (victim < 2) job.hosts[victim].overlay.reset();
    });
    job.run([&](int rank) {
      sleep_seconds(delays[rank]);
      return true;
    });
    EXPECT_THAT(job.tuned(), testing::AnyOf("", "0-3")) << "round " << round;
  }
}

TEST_F(RollCall, ASecondProgramInTheSameRanksDoesNotTakeTheFirstOnesResolution) {
  FakeJob job(2);
  job.run();
  ASSERT_EQ(job.tuned(), "0-3");
  job.hosts = std::vector<FakeJob::Host>(2);
  job.connect_limit = 0.1;
  job.run();
  EXPECT_EQ(job.tuned(), "");
}

TEST_F(RollCall, AResolutionThatCannotBeRecordedLeavesAllRanksUntuned) {
  FakeJob job(2);
  job.after_roll_call = [&](int rank) {
    if (rank == 0) job.store.post(kResolutionKey, "{}");
  };
  job.run();
  EXPECT_EQ(job.tuned(), "");
  EXPECT_EQ(job.results[0].failure.value().cause, "refused");
}

TEST(TrialGroups, CoverEveryHostAndAreSmallButNeverOneHost) {
  for (const int hosts : {2, 8, 9, 17, 1001}) {
    std::vector<RankInfo> infos(hosts);
    for (int host = 0; host < hosts; ++host) infos[host].host = std::to_string(host);
    const std::vector<HostPlace> places = place_hosts(make_roster(infos));
    ASSERT_EQ(std::ssize(places), hosts);
    for (int host = 0; host < hosts; ++host) {
      const HostPlace& place = places[host];
      EXPECT_EQ(place.group_hosts.at(place.place_in_group), infos[host].host);
      EXPECT_THAT(place.group_hosts.size(), testing::AllOf(testing::Ge(2U), testing::Le(kMostHostsInTrial)));
      EXPECT_EQ(place.next_hosts_rank, (host + 1) % hosts);
    }
  }
}

TEST(Introductions, HostsOfOneKindShareAnAnswerAndLoseNothing) {
  Answers answers;
  std::vector<Introduction> given;
  for (int rank = 0; rank < 5; ++rank) {
    const std::string name = fmt::format("node{}", rank);
    const std::vector<Interface> interfaces = {{"eth0", fmt::format("10.0.0.{}", rank), 24}};
    given.push_back({{.rank = rank, .host = name, .interfaces = interfaces},
                     HostFacts{.name = name, .kernel = "6.1", .interfaces = interfaces, .shm_free_bytes = 7U + rank}});
    for (const Item& item : introduction_answers(given.back())) answers[item.value].add(item.ranks);
  }
  EXPECT_EQ(answers.size(), 1U + 5);
  EXPECT_EQ(encode(read_introductions(answers, {0, 1, 2, 3, 4})), encode(given));
}

TEST(Roster, TakesAtMostTwoRanksAHostAndPrefersOneThatDiffers) {
  const Roster roster =
      make_roster({{"a", "", "x"}, {"b", "", "x"}, {"a", "", "x"}, {"a", "", "y"}, {"c"}, {"b", "", "x"}});
  EXPECT_THAT(roster.trial_ranks(), ElementsAre(0, 3, 1, 5, 4));
  EXPECT_THAT(roster.objections, IsEmpty());
}

}  // namespace
}  // namespace mpitune
