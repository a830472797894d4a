#include "tuner/cache/cache.h"

#include "common/clock.h"
#include "common/error.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

class CacheTest : public testing::Test {
 protected:
  void store(DecisionKind kind) {
    cache.store(cache_key(situation), situation,
                {.kind = kind, .candidate = {"tcp", {{Edit::kSet, "UCX_TLS", "tcp"}}}});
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
  store(DecisionKind::kHealthy);
  move_to_other_hosts();
  EXPECT_EQ(hits(), 1U);
}

TEST_F(CacheTest, AFallbackIsTiedToItsHostsAndLastsADay) {
  store(DecisionKind::kProbeFault);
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
  store(DecisionKind::kHealthy);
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

TEST_F(CacheTest, MarksCountOnceUntilALaterStartHasSeenThem) {
  const CacheKey key = cache_key(situation);
  const auto start = [&] { return marks_entry(key, cache.bad_marks(key.here)); };
  for (const auto& entry : {start(), start()}) cache.mark_bad(entry, {"ob1", {}, "hung"});
  EXPECT_EQ(cache.bad_marks(key.here).size(), 1U);
  const std::string later = start();
  cache.mark_bad(later, {"ob1", {}, "hung"});
  EXPECT_EQ(cache.bad_marks(key.here).size(), 2U);
  cache.unmark(later, {"ob1"});
  EXPECT_EQ(cache.bad_marks(key.here).size(), 1U);
}

TEST_F(CacheTest, WhatWasDecidedUnderAMarkStaysOnItsHosts) {
  cache.store(cache_key(situation), situation, {.kind = DecisionKind::kHealthy, .marks = "some"});
  EXPECT_NE(parse_cache_entry(read_fact(only_entry())).expires, 0);
  move_to_other_hosts();
  EXPECT_EQ(hits(), 0U);
}

TEST(CacheEntry, EveryWorkaroundExpiresEvenIfItWasStoredForEver) {
  const Finding note{.id = "transport-fallback", .severity = Severity::kNote};
  for (const Decision& decision :
       std::vector<Decision>{{.kind = DecisionKind::kHealthy, .window_findings = {{.id = "empty-window"}}},
                             {.kind = DecisionKind::kHealthy, .findings = {{.id = "tcp-beside-rdma"}}},
                             {.kind = DecisionKind::kHealthy, .findings = {note}},
                             {.kind = DecisionKind::kTrialFault},
                             {.kind = DecisionKind::kJobFault},
                             {.kind = DecisionKind::kInitTimedOut}}) {
    EXPECT_GT(lifetime_of(decision), 0);
    EXPECT_TRUE(has_expired({.stored = epoch_seconds(), .decision = decision}));
  }
  EXPECT_FALSE(has_expired({.stored = 1, .decision = {.kind = DecisionKind::kHealthy}}));
}

TEST_F(CacheTest, OnInfiniBandTheKeyFollowsTheNumberOfRanks) {
  const auto key_for = [&](int ranks) {
    situation.ranks = ranks;
    return cache_key(situation).anywhere;
  };
  EXPECT_EQ(key_for(256), key_for(257));
  for (auto& host : situation.hosts) host.rdma = {{"hca0", 1, Fabric::kInfiniBand, true}};
  EXPECT_NE(key_for(256), key_for(257));
}

TEST_F(CacheTest, TheTrialLockPassesOnWhenItsHolderDiesAndEndsWithTheTrials) {
  const std::string path = folder.path() + "/lock";
  std::optional<TrialLock> first(std::in_place, path, 600);
  TrialLock second(path, 600);
  TrialLock third(path, 600);
  EXPECT_EQ(first->try_to_take(), TrialLock::State::kTaken);
  EXPECT_EQ(second.try_to_take(), TrialLock::State::kBusy);
  first.reset();
  EXPECT_EQ(second.try_to_take(), TrialLock::State::kTaken);
  EXPECT_EQ(third.try_to_take(), TrialLock::State::kBusy);
  second.release();
  EXPECT_EQ(third.try_to_take(), TrialLock::State::kUnavailable);
  EXPECT_THAT(list_folder(folder.path()), IsEmpty());
}

TEST_F(CacheTest, NobodyWaitsForASilentHolderOrPastItsOwnLimit) {
  const std::string path = folder.path() + "/lock";
  TrialLock silent(path, 600);
  TrialLock waiting(path, 0.05);
  EXPECT_EQ(silent.try_to_take(), TrialLock::State::kTaken);
  EXPECT_EQ(waiting.try_to_take(), TrialLock::State::kBusy);
  sleep_seconds(0.06);
  EXPECT_EQ(waiting.try_to_take(), TrialLock::State::kUnavailable);

  cache.begin_trials(cache_key(situation), 0);
  Cache other({.cache = folder.path()});
  other.begin_trials(cache_key(situation), 0.2);
  other.end_trials();
  EXPECT_TRUE(any(list_folder(folder.path()), is_lock_file));
  cache.end_trials();
  EXPECT_FALSE(any(list_folder(folder.path()), is_lock_file));
}

TEST_F(CacheTest, TheSampleOfFormat1OpensAndHasExpired) {
  const std::string text = read_fact(source_path("tests/samples/cache-1.verdict.json"));
  const CacheEntry entry = parse_cache_entry(text);
  EXPECT_EQ(entry.decision.kind, DecisionKind::kProbeFault);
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
