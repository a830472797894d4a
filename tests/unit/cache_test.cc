#include "tuner/cache/cache.h"

#include "common/clock.h"
#include "common/error.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

class CacheTest : public testing::Test {
 protected:
  void store(Standing standing) {
    cache.store(cache_key(situation), situation,
                {.standing = standing, .candidate = {"tcp", {{Edit::kSet, "UCX_TLS", "tcp"}}}});
  }
  size_t hits() { return cache.decisions(cache_key(situation)).size(); }
  [[nodiscard]] std::string only_entry() const { return folder.path() + "/" + list_folder(folder.path()).at(0); }
  void move_to_other_hosts() {
    for (auto& host : situation.hosts) {
      host.name += "b";
      host.interfaces[0].address += "0";
    }
  }

  TemporaryFolder folder{"/tmp"};
  Cache cache{{.cache = folder.path()}};
  Situation situation = make_situation(MpiFamily::kMpich, 2);
};

TEST_F(CacheTest, AHealthyVerdictServesOtherHostsOfTheKind) {
  store(Standing::kHealthy);
  move_to_other_hosts();
  EXPECT_EQ(hits(), 1U);
}

TEST_F(CacheTest, AFallbackIsTiedToItsHostsAndLastsADay) {
  store(Standing::kProbeFault);
  EXPECT_EQ(hits(), 1U);
  const CacheEntry entry = parse_cache_entry(read_fact(only_entry()));
  EXPECT_EQ(entry.expires - entry.stored, 86400);
  move_to_other_hosts();
  EXPECT_EQ(hits(), 0U);
}

TEST_F(CacheTest, TheKeyCoversWhatCanChangeAVerdict) {
  const std::vector<std::function<void(Situation&)>> changes = {
      [](Situation& job) { job.mpi.build = "x"; },
      [](Situation& job) { job.launcher = LauncherKind::kSlurm; },
      [](Situation& job) { job.thread_level = 3; },
      [](Situation& job) { job.cores_shared = true; },
      [](Situation& job) { job.hosts[1].kernel = "x"; },
      [](Situation& job) { job.hosts[1].shm_bytes = 1 << 20; },
      [](Situation& job) { job.hosts[1].confinement = "x"; },
      [](Situation& job) { job.hosts[1].interfaces.clear(); },
      [](Situation& job) { job.trial_ranks[1].from_files["UCX_TLS"] = "x"; },
      [](Situation& job) { job.settings.rules.emplace_back(); },
      [](Situation& job) { job = make_situation(MpiFamily::kMpich, 5); }};
  for (const auto& change : changes) {
    Situation changed = situation;
    change(changed);
    EXPECT_NE(cache_key(changed).anywhere, cache_key(situation).anywhere) << &change - changes.data();
  }
}

TEST_F(CacheTest, ADamagedEntryIsNeverBelieved) {
  store(Standing::kHealthy);
  const std::string path = only_entry();
  const std::string text = read_fact(path);
  EXPECT_TRUE(holds([&](size_t place, char byte, bool cut) {
    std::string damaged = text;
    damaged[place % text.size()] = byte;
    replace_file(path, cut ? text.substr(0, place % text.size()) : damaged);
    for (const auto& decision : cache.decisions(cache_key(situation)))
      RC_ASSERT(decision.candidate.changes.at(0).value == "tcp");
  }));
}

TEST_F(CacheTest, AMarkStandsUntilItIsTakenBack) {
  cache.mark_bad("here", {"ob1", {}, "hung"});
  EXPECT_EQ(cache.bad_marks("here").at(0).candidate, "ob1");
  EXPECT_THAT(cache.bad_marks("there"), IsEmpty());
  cache.unmark("here", {"ob1"});
  EXPECT_THAT(cache.bad_marks("here"), IsEmpty());
}

TEST_F(CacheTest, TheSampleOfFormat1OpensAndHasExpired) {
  const std::string text = read_fact(source_path("tests/samples/cache-1.verdict.json"));
  const CacheEntry entry = parse_cache_entry(text);
  EXPECT_EQ(entry.decision.standing, Standing::kProbeFault);
  EXPECT_EQ(entry.decision.candidate.changes.at(0).edit, Edit::kNetwork);
  EXPECT_EQ(entry.decision.trials.at(0).step, Step::kExchange);
  put_file(folder.path() + "/" + cache_key(situation).here + ".verdict.json", text);
  EXPECT_EQ(hits(), 0U);
  EXPECT_THAT(cache.findings(), IsEmpty());
}

TEST(CacheEntry, MaySetOnlyTransportVariables) {
  const std::string text = read_fact(source_path("tests/fixtures/steering.verdict.json"));
  EXPECT_THAT([&] { parse_cache_entry(text); }, testing::ThrowsMessage<Error>(HasSubstr("it sets LD_PRELOAD")));
}

}  // namespace
}  // namespace mpitune
