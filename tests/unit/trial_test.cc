// What is read from a trial.
#include "tests/unit/support.h"
#include "tuner/observe/fabric_watch.h"
#include "tuner/trial/supervisor.h"

namespace mpitune {
namespace {

TEST(UcxLanes, TellSharedMemoryFromTheNetwork) {
  EXPECT_EQ(
      parse_ucx_lanes("#  lane[0]:  4:rc_mlx5/mlx5_0:1.0 md[4] -> am\n#  lane[1]: 2:tcp/eth0.100.0 md[1]\n").inter_node,
      "rc_mlx5+tcp on mlx5_0:1,eth0.100");
  EXPECT_EQ(parse_ucx_lanes("#  lane[0]:  1:sysv/memory.0 md[2]\n#  lane[1]: 2:tcp/lo.0 md[1]\n"),
            (Transport{"sysv", ""}));
}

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
