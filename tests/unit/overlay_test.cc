#include "daemon/overlay/overlay.h"

#include <random>

#include "common/sockets.h"
#include "daemon/overlay/sockets.h"
#include "tests/unit/private_network.h"
#include "tests/unit/simulated_tree.h"

namespace mpitune {
namespace {

RankSet set_of(const std::set<uint8_t>& ranks) { return RankSet(std::vector<int>(ranks.begin(), ranks.end())); }

TEST(RankSet, BehavesAsASet) {
  EXPECT_TRUE(holds([](const std::set<uint8_t>& one, const std::set<uint8_t>& other, uint8_t rank) {
    std::set<uint8_t> both = one;
    std::set<uint8_t> rest = one;
    both.insert(other.begin(), other.end());
    std::erase_if(rest, [&](uint8_t member) { return other.contains(member); });
    RankSet sum = set_of(one);
    sum.add(set_of(other));
    RC_ASSERT(sum == set_of(both) && sum.size() == std::ssize(both));
    RC_ASSERT(set_of(one).without(set_of(other)) == set_of(rest));
    RC_ASSERT(sum.contains(rank) == both.contains(rank));
  }));
}

TEST(Frames, CarryAnyItems) {
  EXPECT_TRUE(holds([](const std::string& key, const std::string& value, const std::set<uint8_t>& ranks) {
    const Items items = {{ItemKind::kAnswer, key, value, set_of(ranks)}, {ItemKind::kGoodbye}};
    RC_ASSERT(unpack_frame(pack_frames(items).at(0)) == items);
  }));
}

// A frame has one spelling, so whatever the parser takes must come back from the packer.
TEST(Frames, FuzzedOnesAreRefusedOrExact) {
  std::mt19937 random(1);
  const std::string sound = pack_frames({{ItemKind::kAnswer, "roll", std::string(130, 'x'), RankSet({0, 1, 5, 70000})},
                                         {ItemKind::kWatch, "key"},
                                         {ItemKind::kJoin, "name", "{}"}})
                                .at(0);
  int refused = 0;
  constexpr int kRounds = 30000;
  for (int round = 0; round < kRounds; ++round) {
    std::string frame = sound;
    for (auto left = 1 + random() % 4; left > 0 && !frame.empty(); --left) {
      const size_t place = (random() % 2 == 0 ? random() % 12 : frame.size() - 1 - random() % 32) % frame.size();
      frame.replace(place, random() % 3, random() % 3, static_cast<char>(random()));
    }
    try {
      const Items items = unpack_frame(frame);
      if (!items.empty()) {
        ASSERT_EQ(pack_frames(items).at(0), frame);
      }
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(kRounds / 2), testing::Lt(kRounds)));
}

TEST(Frames, ALengthBeyondTheLimitIsRefusedBeforeItsBytesHaveCome) {
  auto [ours, theirs] = socket_pair();
  send_all(theirs.get(), "\xff\xff\xff\x7f");
  EXPECT_THROW(ItemStream(std::move(ours)).receive(), Error);
  EXPECT_THROW(pack_frames({{ItemKind::kPost, std::string(kLongestKey + 1, 'k')}}), Error);
}

TEST(Stopwatch, CountsSlowPollsAndPlannedWaitsButNoSuspension) {
  const double start = now_seconds();
  const double planned = PlannedWait::total_of_this_thread();
  Stopwatch suspended;
  EXPECT_LT(suspended.seconds_at(start + 3600, planned), 1);
  Stopwatch sleeping;
  EXPECT_NEAR(sleeping.seconds_at(start + 30, planned + 30), 30, 0.5);
  Stopwatch polling;
  for (int poll = 1; poll < 20; ++poll) polling.seconds_at(start + 5 * poll, planned);
  EXPECT_GT(polling.seconds_at(start + 100, planned), 95);
}

// Every host answers "same" on one topic, and watches one key.
class Tree {
 public:
  explicit Tree(int hosts) : tree(hosts, {}) {
    tree.start_root();
    for (int host = 0; host < hosts; ++host) {
      if (host > 0) tree.join(host);
      tree.hosts[host].client = [this, host](const Item& item) {
        if (item.kind == ItemKind::kAnswer) collected[item.key][item.value].add(item.ranks);
        if (item.kind == ItemKind::kValue) told[item.value].add(RankSet::of(host));
      };
      tree.send(host, {{ItemKind::kWatch, "key"}});
    }
  }

  RankSet gather(const std::string& topic, const RankSet& expected) {
    tree.send(0, {{ItemKind::kCollect, topic}});
    for (const auto& host : tree.hosts)
      tree.send(host.number, {{ItemKind::kAnswer, topic, "same", RankSet::of(host.number)}});
    tree.run_until(60, [&] { return collected[topic]["same"].contains(expected); });
    return collected[topic]["same"];
  }

  [[nodiscard]] int most_children() const {
    int most = 0;
    for (const auto& host : tree.hosts) most = std::max(most, host.node.state().children);
    return most;
  }

  SimulatedTree tree;
  std::map<std::string, Answers> collected;
  Answers told;
};

TEST(Tree, HasBoundedFanOutAndMergesEqualAnswers) {
  Tree job(300);
  const RankSet all_hosts = RankSet::between(0, 300);
  ASSERT_EQ(job.gather("first", all_hosts), all_hosts);
  EXPECT_EQ(job.most_children(), kFanOut);
  const uint64_t before = job.tree.hosts[0].frames;
  ASSERT_EQ(job.gather("second", all_hosts), all_hosts);
  EXPECT_LE(job.tree.hosts[0].frames - before, 4 * kFanOut);
}

TEST(Tree, TheFirstPostStandsForAll) {
  Tree job(40);
  for (int host = 1; host < 40; ++host) job.tree.send(host, {{ItemKind::kPost, "key", std::to_string(host)}});
  job.tree.run_until(1, [] { return false; });
  ASSERT_EQ(job.told.size(), 1U);
  EXPECT_EQ(job.told.begin()->second, RankSet::between(0, 40));
}

TEST(Tree, LostInnerDaemonsCostOnlyTheirOwnHosts) {
  Tree job(300);
  job.gather("first", RankSet::between(0, 300));
  RankSet living = RankSet::between(0, 300);
  for (const int host : {job.tree.hosts[299].parent, job.tree.hosts[100].parent, job.tree.hosts[20].parent}) {
    job.tree.kill(host);
    living = living.without(RankSet::of(host));
  }
  ASSERT_EQ(living.size(), 297);
  EXPECT_EQ(job.gather("second", living), living);
  job.tree.send(0, {{ItemKind::kPost, "key", "value"}});
  EXPECT_TRUE(job.tree.run_until(60, [&] { return job.told["value"] == living; }));
  EXPECT_LE(job.most_children(), 2 * kFanOut);
}

TEST(Tree, DissolvesFromItsLeavesAndLosesNoLastAnswer) {
  Tree job(100);
  job.gather("first", RankSet::between(0, 100));
  job.tree.send(0, {{ItemKind::kCollect, "last"}});
  for (int host = 1; host < 100; ++host)
    job.tree.send(host, {{ItemKind::kAnswer, "last", "", RankSet::of(host)}, {ItemKind::kPost, kLeaveKey}}, host * 0.1);
  EXPECT_TRUE(
      job.tree.run_until(20, [&] { return job.most_children() == 0 && job.collected["last"][""].size() == 99; }));
}

TEST(Addresses, NoneThatLeadsBackToThisHostIsTried) {
  const Contact parent{"p", "there", {"127.0.0.1", "172.17.0.1", "10.1.0.1"}};
  EXPECT_THAT(addresses_to_try(parent, {"c", "here", {"127.0.0.1", "172.17.0.1", "10.1.0.2"}}),
              ElementsAre("10.1.0.1"));
  EXPECT_THAT(addresses_to_try(parent, {"c", "there"}), ElementsAre("127.0.0.1"));
}

using Calls = InPrivateNetwork;

// As the calls to a parent's other addresses are, when the first has answered.
TEST_F(Calls, ThatAreGivenUpWhileTheyConnectDoNotHoldUpLaterOnes) {
  const KeyPair keys = make_key_pair();
  TreeSockets parent;
  TreeSockets child;
  for (TreeSockets* sockets : {&parent, &child}) sockets->use_keys(keys.public_key, keys.secret_key);
  const Contact contact = parent.listen({});
  for (int round = 0; round < 300; ++round) {
    child.dial(contact);
    usleep(round % 10 * 20);
    child.hang_up();
    usleep(1000);  // ZeroMQ closes sockets in the background, and has a limit on their number
    parent.take_events();
  }
  child.dial(contact);
  child.send_up("last");
  std::vector<TreeSockets::Event> events;
  for (Stopwatch waited; events.empty() && waited.seconds() < 30; sleep_seconds(0.01)) events = parent.take_events();
  ASSERT_EQ(events.size(), 1U);
  EXPECT_EQ(events[0].frame, "last");
}

class Admission : public InPrivateNetwork {
 protected:
  // Whether a daemon with this key gets the value that the root holds.
  bool can_read(const std::string& key) {
    const Overlay overlay;
    Exchange exchange = overlay.connect();
    exchange.post(kPlanKey, encode(Plan{Plan::kVisitor, {invitation().root, key}}));
    return exchange.await("secret", for_seconds(key == invitation().key || is_guest_admitted ? 20 : 0.5)) != nullptr;
  }

  const Invitation& invitation() {
    if (!root_) {
      invitation_ = open_tree(root.emplace(root_.emplace().connect()), {});
      root->post("secret", "1");
    }
    return invitation_;
  }

  std::optional<Exchange> root;
  bool is_guest_admitted = false;

 private:
  std::optional<Overlay> root_;
  Invitation invitation_;
};

TEST_F(Admission, NeedsTheJobsKeyOrAGuestsThatWasNamed) {
  const KeyPair other = make_key_pair();
  const std::string as_guest = kGuestMark + public_key_of(invitation().key) + other.secret_key;
  EXPECT_TRUE(can_read(invitation().key));
  EXPECT_FALSE(can_read(other.secret_key));
  EXPECT_FALSE(can_read(as_guest));
  root->post(std::string(kGuestPrefix) + other.public_key, "1");
  is_guest_admitted = true;
  EXPECT_TRUE(can_read(as_guest));
}

TEST_F(Admission, NoiseOnThePortEndsOnlyItsOwnConnection) {
  const Fd caller(socket(AF_INET, SOCK_STREAM, 0));
  ASSERT_TRUE(connect_to(caller.get(), ip_address("127.0.0.1", invitation().root.port)));
  send_all(caller.get(), std::string(200, '\xff'));
  std::array<char, 256> greeting{};
  ssize_t count = 1;
  while (count > 0 && wait_readable(caller.get(), 10)) count = recv(caller.get(), greeting.data(), greeting.size(), 0);
  EXPECT_LE(count, 0);
  EXPECT_TRUE(can_read(invitation().key));
}

}  // namespace
}  // namespace mpitune
