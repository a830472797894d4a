// What mpitune sees of a running MPI, and when it makes a rank yield.
#include "tests/unit/support.h"
#include "tuner/observe/fabric_watch.h"
#include "tuner/observe/yield_policy.h"
#include "tuner/policy/compare.h"

namespace mpitune {
namespace {

// As ucp_ep_print_info writes them.
std::string ucx_lane(const std::string& resource, const std::string& uses) {
  return fmt::format("#                 lane[0]:  4:{}.0 md[4]  -> md[4]/ib/sysdev[255] {}\n", resource, uses);
}

TEST(UcxLanes, TheLaneForActiveMessagesDecides) {
  const std::string spare_tcp = ucx_lane("tcp/eth0.100", "rma_bw#2 am_bw#1");
  const Transport rdma =
      parse_ucx_lanes(spare_tcp + ucx_lane("rc_mlx5/mlx5_0:1", "rma_bw#0 am am_bw#0 wireup") +
                      ucx_lane("rc_mlx5/mlx5_1:1", "rma_bw#1") + ucx_lane("ud_mlx5/mlx5_0:1", "keepalive"));
  EXPECT_EQ(rdma.inter_node.text(), "rc_mlx5 on mlx5_0:1,mlx5_1:1");
  EXPECT_FALSE(rdma.inter_node.runs_over_ip());
  EXPECT_EQ(parse_ucx_lanes(ucx_lane("tcp/eth1", "am") + spare_tcp + ucx_lane("cuda_copy/cuda", "rma_bw#0"))
                .inter_node.text(),
            "tcp on eth1,eth0.100");
}

TEST(UcxLanes, WithoutThatLaneAllCount) {
  EXPECT_EQ(parse_ucx_lanes(ucx_lane("rc_mlx5/mlx5_0:1", "amo#0") + ucx_lane("tcp/eth0", "rma_bw#0")).inter_node.text(),
            "rc_mlx5+tcp on mlx5_0:1,eth0");
}

TEST(UcxLanes, SharedMemoryShowsAPeerOnThisHost) {
  const std::string cma = ucx_lane("cma/memory", "rma_bw#0");
  EXPECT_EQ(parse_ucx_lanes(ucx_lane("sysv/memory", "am") + cma + ucx_lane("tcp/lo", "rma_bw#1")),
            transport_named("sysv+cma", ""));
  EXPECT_EQ(parse_ucx_lanes(ucx_lane("tcp/lo", "am") + cma), transport_named("tcp+cma", ""));
  EXPECT_EQ(parse_ucx_lanes(ucx_lane("self/memory", "am") + cma), Transport());
}

// A thread on a clock of its own, whose polls take 100 ns and find nothing.
struct Poller {
  uint64_t away = 2'000;  // for how long a yield loses the core
  YieldPolicy policy;
  uint64_t now = 1'000'000'000;
  uint64_t lost = 0;

  int yields_in(int polls, uint64_t work) {
    int yields = 0;
    for (int poll = 0; poll < polls; ++poll) {
      policy.enter_poll(now += work);
      if (!policy.poll_should_yield(now += 100)) continue;
      policy.poll_has_yielded(now += away);
      lost += away;
      ++yields;
    }
    return yields;
  }
};

TEST(Yielding, ACallYieldsOnlyOnceItWaits) {
  YieldPolicy policy;
  for (int call = 0; call < 100; ++call) {
    policy.enter_call();
    EXPECT_FALSE(policy.call_should_yield() || policy.call_should_yield());
  }
  for (unsigned round = 0; round < YieldPolicy::kIdleRoundsOfAWait; ++round) policy.call_should_yield();
  EXPECT_TRUE(policy.call_should_yield());
}

TEST(Yielding, PollsYieldOnlyInATightLoop) {
  EXPECT_GE(Poller().yields_in(1000, 50), 5);
  EXPECT_EQ(Poller().yields_in(100'000, 2'000), 0);
  Poller neighbours;
  for (int step = 0; step < 1000; ++step) EXPECT_EQ(neighbours.yields_in(1, 5'000) + neighbours.yields_in(26, 20), 0);
}

TEST(Yielding, WorkTooBriefToSeeStillGetsHalfOfTheCore) {
  Poller poller{.away = 3'000'000};
  const uint64_t start = poller.now;
  EXPECT_GT(poller.yields_in(200'000, 500), 0);
  EXPECT_LE(poller.lost, (poller.now - start) / 2 + poller.away);
}

TEST(Yielding, AWaitThatEndsMakesUpForALongYield) {
  Poller poller{.away = 3'000'000};
  EXPECT_EQ(poller.yields_in(1000, 50), 1);
  poller.policy.poll_succeeded();
  EXPECT_EQ(poller.yields_in(1000, 50), 1);
}

}  // namespace
}  // namespace mpitune
