// Slowness, one-off events and resource limits say nothing against a transport.
#include "platform/resource_limits.h"
#include "tests/unit/fake_cluster.h"
#include "tools/trial/exchange_plan.h"
#include "tuner/policy/marks.h"

namespace mpitune {
namespace {

bool has_warning(const Decision& decision) {
  return any(decision.findings, [](const Finding& finding) { return finding.severity != Severity::kNote; });
}

TEST(SlowInit, CostsAtMostFourInitsAndChangesNothing) {
  for (const char* probe_fault : {"", "both have the address 172.17.0.1 on it"}) {
    for (const double init : {3.5, 6.0, 11.0, 19.0, 21.0, 90.0}) {
      FakeCluster cluster(two_networks(), [&](auto&, Trial& trial) { trial.init_ms = init * 1e3; });
      cluster.situation.networks[0].fault = probe_fault;
      const Decision decision = cluster.decide();
      SCOPED_TRACE(fmt::format("{} s, {}: {}", init, probe_fault, join(cluster.runs, " | ")));
      EXPECT_LE(cluster.seconds, 4 * init);
      EXPECT_EQ(decision.kind, init < 20 ? DecisionKind::kHealthy : DecisionKind::kInitTimedOut);
      EXPECT_THAT(decision.candidate.changes, IsEmpty());
      EXPECT_FALSE(has_warning(decision));
    }
  }
}

TEST(SlowInit, IsNotRepeatedForNoiseOnTheSameTransport) {
  int runs = 0;
  FakeCluster cluster(make_situation(MpiFamily::kOpenMpi, 2, {}, {"eth0"}), [&](auto&, Trial& trial) {
    trial.init_ms = 6000;
    if (++runs > 1) trial.latency_us /= 4;
  });
  EXPECT_THAT(cluster.decide().candidate.changes, IsEmpty());
  EXPECT_EQ(runs, 2);
}

TEST(SlowInit, DoesNotHideTheRepairOfARealFault) {
  FakeCluster cluster(two_networks(), [](auto&, Trial& trial) {
    trial.init_ms = 8000;
    if (uses_eth0(trial)) hang(trial, Step::kExchange);
  });
  EXPECT_EQ(cluster.decide().candidate.name, "tcp on eth1");
}

TEST(SlowInit, IsAFaultOnceARealStartHasHungToo) {
  FakeCluster cluster(two_networks(), [](auto&, Trial& trial) { hang(trial, Step::kInit); });
  const Decision unproven = cluster.decide();
  EXPECT_TRUE(fits(unproven, cluster.situation, ""));
  EXPECT_FALSE(fits(unproven, cluster.situation, mark_signature({{kAsConfigured}})));
  weigh_marks({{kAsConfigured, {}, "hung in MPI_Init"}}, cluster.situation);
  EXPECT_EQ(cluster.decide().findings.at(0).id, "no-working-transport");
  cluster.situation.settings.trial_timeout = 60;
  EXPECT_FALSE(fits(unproven, cluster.situation, ""));
}

TEST(OneBadRun, ChangesNothing) {
  for (const Outcome outcome : {Outcome::kHung, Outcome::kFailed}) {
    for (const Step step : {Step::kLocalExchange, Step::kExchange, Step::kWindow, Step::kEmptyWindow}) {
      int runs = 0;
      const Decision decision = FakeCluster(two_networks({{"OMPI_MCA_osc", "rdma"}}), [&](auto&, Trial& trial) {
                                  if (++runs > 1) return;
                                  trial.outcome = outcome;
                                  trial.step = step;
                                }).decide();
      EXPECT_THAT(Verdict{.decision = decision}.changes(), IsEmpty()) << name_of(step);
      EXPECT_THAT(decision.window_findings, IsEmpty());
      EXPECT_EQ(decision.trials.at(0).outcome, Outcome::kOk);
    }
  }
}

TEST(Recheck, OfAFailureIsAsPatientAsTheFirstTrial) {
  bool is_broken = true;
  FakeCluster cluster(two_networks(), [&](auto&, Trial& trial) {
    if (!uses_eth0(trial)) return;
    trial.init_ms = is_broken ? 30 : 12000;
    if (is_broken) trial = {.name = trial.name, .outcome = Outcome::kFailed};
  });
  const Decision fallback = cluster.decide();
  EXPECT_FALSE(fault_has_gone(cluster, cluster.situation, fallback));
  is_broken = false;
  EXPECT_TRUE(fault_has_gone(cluster, cluster.situation, fallback));
}

TEST(ResourceLimit, EndsTheSearchWithANoteAndNoDecision) {
  for (const Step step : {Step::kInit, Step::kWindow}) {
    FakeCluster cluster(two_networks(), [&](auto&, Trial& trial) {
      hang(trial, step);
      trial.limit = kProcessLimit;
    });
    const Decision decision = cluster.decide();
    EXPECT_THAT(cluster.runs, ElementsAre(kAsConfigured));
    EXPECT_EQ(decision.kind, DecisionKind::kNothingWorked);
    EXPECT_THAT(decision.findings.at(0).message, HasSubstr("ulimit -u"));
    EXPECT_FALSE(has_warning(decision));
  }
}

TEST(ResourceLimit, IsReadFromTheOutputOrFromItsSize) {
  const ResourceLimits usual{.descriptors = 1024};
  EXPECT_THAT(limit_named_in("x\nsocket() failed: Too many open files", usual), HasSubstr("1024 open files"));
  EXPECT_EQ(limit_named_in("pthread_create() returned: Resource temporarily unavailable", usual), kProcessLimit);
  EXPECT_EQ(limit_named_in("recv: Resource temporarily unavailable", usual), "");
  EXPECT_EQ(limit_named_in("ibv_reg_mr failed: Cannot allocate memory", usual), "");
  EXPECT_THAT(limit_named_in("mmap: Cannot allocate memory", {.memory = uint64_t{4} << 30U}), HasSubstr("ulimit -v"));
  EXPECT_EQ(low_limit(usual, 4), "");
  EXPECT_THAT(low_limit({.descriptors = 32}, 4), HasSubstr("ulimit -n"));
  EXPECT_THAT(low_limit({.memory = 300 << 20}, 4), HasSubstr("ulimit -v"));
}

// The job as configured uses RDMA where the hosts have it; so does any candidate that does not exclude UCX.
Decision after_marks(bool on_rdma, int starts, bool confirmed) {
  const Transport rdma = transport_named("ucx/posix", "ucx/rc_mlx5 on hca0:1");
  FakeCluster cluster(two_networks({{"OMPI_MCA_btl_tcp_if_include", "eth0"}}),
                      [&](const Variables& variables, Trial& trial) {
                        if (on_rdma && list_allows("", value_of(variables, "OMPI_MCA_pml"), "ucx"))
                          trial.transport = rdma;
                      });
  for (auto& host : cluster.situation.hosts) {
    if (on_rdma) host.rdma = {{"hca0", 1, Fabric::kInfiniBand, true}};
  }
  const BadMark mark{kAsConfigured, cluster.decide().transport, "stalled", confirmed};
  weigh_marks(std::vector(static_cast<size_t>(starts), mark), cluster.situation);
  return cluster.decide();
}

TEST(Marks, OneOverridesNothingUnlessItIsConfirmed) {
  EXPECT_THAT(after_marks(false, 1, false).candidate.changes, IsEmpty());
  EXPECT_THAT(after_marks(false, 1, false).findings, IsEmpty());
  EXPECT_EQ(after_marks(false, 1, true).kind, DecisionKind::kJobFault);
  EXPECT_EQ(after_marks(false, 2, false).kind, DecisionKind::kJobFault);
}

TEST(Marks, OneNeverMovesAJobOffRdma) {
  EXPECT_THAT(after_marks(true, 1, true).candidate.changes, IsEmpty());
  EXPECT_THAT(after_marks(true, 2, false).transport.inter_node.text(), Not(HasSubstr("rc_mlx5")));
}

TEST(Marks, OneIsEnoughToGiveUpAGain) {
  FakeCluster cluster(two_networks(), slow_eth0);
  const Decision faster = cluster.decide();
  weigh_marks({{faster.candidate_to_blame(), faster.transport, "stalled"}}, cluster.situation);
  EXPECT_EQ(cluster.decide().candidate.name, kAsConfigured);
}

// Runs the plan on a link of this many bytes a second, and returns the sizes.
std::vector<int> sizes_at(double rate, double first_delay = 0, ExchangePlan plan = ExchangePlan::between_hosts()) {
  std::vector<int> sizes;
  for (int round = 0; round < plan.rounds(); ++round) {
    sizes.push_back(plan.next_bytes());
    plan.record(1e-4 + sizes.back() / rate + (round == 0 ? first_delay : 0));
  }
  return sizes;
}

TEST(ExchangePlan, ShrinksOnlyOnASlowLink) {
  constexpr int kSmall = ExchangePlan::kSmallest;
  constexpr int kLarge = ExchangePlan::kLargest;
  EXPECT_THAT(sizes_at(125e6), ElementsAre(kSmall, kLarge, kLarge, kLarge));
  EXPECT_THAT(sizes_at(125e6, 3), ElementsAre(kSmall, kSmall, kLarge, kLarge));
  EXPECT_THAT(sizes_at(625e3), ElementsAre(kSmall, testing::Lt(2 * kSmall), 0, 0));
  EXPECT_THAT(sizes_at(625e3, 0, ExchangePlan::within_host()), ElementsAre(kLarge, kLarge, kLarge));
}

}  // namespace
}  // namespace mpitune
