#include "daemon/diagnosis/ending.h"

#include <sys/wait.h>

#include <csignal>

#include "daemon/diagnosis/diagnosis.h"
#include "daemon/diagnosis/known_hangs.h"
#include "platform/inspect/launcher_state.h"
#include "tests/unit/support.h"
#include "tools/run/failure.h"

namespace mpitune {
namespace {

constexpr uint64_t kMebi = uint64_t{1} << 20U;

// Four ranks on two hosts, which were all killed inside MPI_Allreduce, 100 s into the job.
class Ending : public testing::Test {
 protected:
  Ending() {
    for (int rank = 0; rank < 4; ++rank) {
      metadata.at(rank) = {.rank = rank, .spans = {{.begin = 1, .end = 2}}, .exit_state = ExitState::kKilled};
      job.ranks.push_back({&metadata.at(rank), fmt::format("node{}", rank / 2), {.phase = Phase::kRunning}});
      job.ranks.back().state.last_call = "MPI_Allreduce";
      job.ranks.back().state.usage = {
          .resident_at_start = 20 * kMebi, .resident = 30 * kMebi, .memory_limit = 4096 * kMebi};
      ends(rank, SIGKILL, 0).was_inside_call = true;
    }
  }

  LastState& ends(int rank, std::optional<int> status, int milliseconds_earlier) {
    LastState& state = job.ranks.at(rank).state;
    state.status = status;
    metadata.at(rank).last_seen = state.went_at = (100'000 - milliseconds_earlier) * uint64_t{1'000'000};
    return state;
  }

  Finding explained() {
    Symbols symbols;
    return explain_ending(job, symbols).value_or(Finding{.id = "nothing"});
  }
  std::string blamed() { return explained().id + " " + format_ranges(explained().ranks); }

  std::array<RankMetadata, 4> metadata;
  EndedJob job{.size = 4};
};

TEST_F(Ending, ACrashCountsBeforeAKillThatAnotherHostsClockPutsFirst) {
  ends(0, SIGKILL, 20);
  ends(3, SIGSEGV, 5);
  EXPECT_EQ(blamed(), "rank-died 3");
  EXPECT_THAT(explained().message, HasSubstr("SIGSEGV"));
}

TEST_F(Ending, ARankThatTheMpiAbortsForALostPeerIsNotBlamed) {
  ends(1, SIGKILL, 3);
  ends(2, SIGABRT, 2);
  EXPECT_EQ(blamed(), "rank-died 1");
}

TEST_F(Ending, NoRankIsBlamedForACancelledJobOrALostLauncher) {
  EXPECT_EQ(blamed(), "job-interrupted ");
  ends(1, SIGKILL, 3).launcher_had_gone = true;
  EXPECT_EQ(blamed(), "job-interrupted ");
  ends(1, SIGTERM, 3).launcher_had_gone = false;
  EXPECT_EQ(blamed(), "job-interrupted ");
  EXPECT_THAT(explained().message, HasSubstr("SIGTERM"));
}

TEST_F(Ending, MemoryIsNamedByTheCgroupOrByGrowthEvenWithoutAnExitStatus) {
  Usage& usage = ends(2, std::nullopt, 1).usage;
  usage.resident = 900 * kMebi;
  EXPECT_THAT(explained().message, Not(HasSubstr("memory")));
  usage.is_growing = true;
  EXPECT_THAT(explained().message, HasSubstr("probably since memory ran out"));
  usage.is_growing = false;
  usage.was_oom_killed = true;
  EXPECT_THAT(explained().message, HasSubstr(", since memory ran out"));
  EXPECT_EQ(blamed(), "rank-died 2");
}

TEST_F(Ending, ADeathThatTheJobSurvivedIsAWarning) {
  ends(1, W_EXITCODE(1, 0), 5000).was_inside_call = false;
  job.has_completed = true;
  EXPECT_EQ(explained().severity, Severity::kWarning);
}

TEST_F(Ending, LockedMemoryRunsOut) {
  Usage& usage = ends(1, SIGABRT, 100).usage;
  usage.locked_limit = 64 * kMebi;
  EXPECT_EQ(blamed(), "rank-died 1");
  usage.locked = 63 * kMebi;
  EXPECT_EQ(blamed(), "limit-reached 1");
  EXPECT_THAT(explained().remedy, HasSubstr("ulimit -l"));
}

TEST_F(Ending, AJobThatMpituneHasEndedGetsNoSecondDiagnosis) {
  job.findings = {{.id = "job-ended"}};
  EXPECT_EQ(explained().id, "nothing");
}

TEST(KnownHangs, ARemedySuitsTheMpiAndIsNotOneThatWasFollowed) {
  JobView job{.mpi = {MpiFamily::kMpich}, .ranks = 2, .limit = 10};
  job.threads = {{.rank = 0, .call = "MPI_Win_unlock", .waited = 10}, {.rank = 1}};
  const auto remedy = [&] { return diagnose_stall(job).finding.value_or(Finding()).remedy; };
  EXPECT_EQ(remedy(), "export MPIR_CVAR_ASYNC_PROGRESS=1");
  job.settings = settings_that_remedies_name({{"MPIR_CVAR_ASYNC_PROGRESS", "1"}, {"HOME", "/"}});
  EXPECT_THAT(remedy(), HasSubstr("have the target"));
  job.mpi.family = MpiFamily::kIntel;
  EXPECT_EQ(remedy(), "export I_MPI_ASYNC_PROGRESS=1");
  job.threads[0].call = job.threads[1].call = "MPI_File_open";
  EXPECT_THAT(remedy(), HasSubstr("mount"));
}

TEST(KnownMessages, AreFoundInTheJobsOwnOutputAlone) {
  Failure failure{.launcher = "mpirun", .status = W_EXITCODE(1, 0)};
  failure.error_output = "mpitune: note[feature-off]: Too many open files\n";
  EXPECT_FALSE(explain_by_message(failure));
  failure.error_output += "Host key verification failed.\r\n";
  const Finding finding = explain_by_message(failure).value_or(Finding());
  EXPECT_EQ(finding.id, "launcher-failed");
  EXPECT_THAT(finding.remedy, HasSubstr("ssh HOST true"));
}

TEST(HostsFile, TheFirstIpv4LineOfANameCounts) {
  EXPECT_EQ(loopback_address_of("a", "::1 a\r\n# 10.0.0.1 a\r\n127.0.1.1\ta.site a\r\n10.0.0.1 a\r\n"), "127.0.1.1");
  EXPECT_EQ(loopback_address_of("a", "127.0.0.1 localhost aa # a\n10.0.0.1 a\n127.0.1.1 a\n"), "");
}

}  // namespace
}  // namespace mpitune
