// What is read from a trial.
#include "tests/unit/support.h"
#include "tuner/trial/supervisor.h"

namespace mpitune {
namespace {

TEST(Trial, TakesTheLineThatNamesTheCause) {
  EXPECT_EQ(telling_line("Fatal error in MPI_Init\n[17.3] [a:9:0]  UCX  WARN  transport 'rc' is not available\n"),
            "UCX WARN transport 'rc' is not available");
}

TEST(Trial, TheRankThatFailedOutweighsThoseThatWereStopped) {
  const Trial whole =
      merge_trial({{{.outcome = Outcome::kFailed, .step = Step::kInit, .hosts = {"a"}}, true},
                   {{.outcome = Outcome::kFailed, .step = Step::kExchange, .detail = "why", .hosts = {"b"}}, false}},
                  true);
  EXPECT_EQ(whole.detail, "why");
  EXPECT_THAT(whole.hosts, ElementsAre("b"));
}

}  // namespace
}  // namespace mpitune
