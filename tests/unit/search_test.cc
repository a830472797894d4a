#include "tuner/policy/search.h"

#include "common/hash.h"
#include "tests/unit/fake_cluster.h"
#include "tuner/policy/host_workarounds.h"

namespace mpitune {
namespace {

TEST(Search, AHealthyJobOnOneNetworkNeedsOneTrial) {
  FakeCluster cluster(make_situation(MpiFamily::kOpenMpi, 2), [](auto&, auto&) {});
  const Decision decision = cluster.decide();
  EXPECT_THAT(cluster.runs, ElementsAre(kAsConfigured));
  EXPECT_EQ(decision.kind, DecisionKind::kHealthy);
  EXPECT_THAT(decision.findings, IsEmpty());
}

TEST(Search, ComponentsThatLoseAnywayAreNotStarted) {
  const Variables debian = {{"OMPI_MCA_pml", "^ucx"},
                            {"OMPI_MCA_mtl", "^ofi"},
                            {"OMPI_MCA_osc", "^ucx"},
                            {"OMPI_MCA_btl", "^uct,openib,ofi"}};
  const Decision decision =
      FakeCluster(make_situation(MpiFamily::kOpenMpi, 1, debian), [](const Variables& variables, Trial& trial) {
        if (variables.at("OMPI_MCA_pml") != "ob1") trial.init_ms = 230;
      }).decide();
  EXPECT_EQ(decision.candidate.name, "without unused components");
  EXPECT_EQ(decision.candidate_to_blame(), kAsConfigured);
  EXPECT_THAT(decision.findings, IsEmpty());
}

TEST(Search, ANetworkThatAProbeRuledOutIsListedButNotRun) {
  FakeCluster cluster(two_networks(),
                      [](auto&, Trial& trial) { uses_eth0(trial) ? hang(trial, Step::kExchange) : void(); });
  cluster.situation.networks[0].fault = "no answer";
  const Decision decision = cluster.decide();
  EXPECT_THAT(cluster.runs, ElementsAre(kAsConfigured, "tcp on eth1"));
  EXPECT_THAT(names_of(decision.trials), Contains("tcp on eth0"));
  EXPECT_EQ(decision.kind, DecisionKind::kProbeFault);
  EXPECT_EQ(decision.findings.at(0).remedy,
            "export FI_TCP_IFACE=eth1 OMPI_MCA_btl_tcp_if_include=eth1 UCX_NET_DEVICES=eth1");
}

TEST(Search, IfAllProbesFailTheTrialsDecide) {
  FakeCluster cluster(two_networks(),
                      [](auto&, Trial& trial) { uses_eth0(trial) ? hang(trial, Step::kExchange) : void(); });
  for (auto& network : cluster.situation.networks) network.fault = "no answer";
  EXPECT_EQ(cluster.decide().candidate.name, "tcp on eth1");
}

TEST(Search, AFasterNetworkWinsAfterAFreshRun) {
  FakeCluster cluster(two_networks(), slow_eth0);
  EXPECT_EQ(cluster.decide().candidate.name, "tcp, preferring eth1");
  EXPECT_EQ(std::count(cluster.runs.begin(), cluster.runs.end(), "tcp, preferring eth1"), 2);
}

TEST(Search, AUsersChoiceThatWorksIsKeptHoweverSlow) {
  EXPECT_EQ(FakeCluster(two_networks(
                            {{"OMPI_MCA_btl_tcp_if_include", "eth0"}, {"OMPI_MCA_pml", "ob1"}, {"OMPI_MCA_osc", "sm"}}),
                        slow_eth0)
                .decide()
                .transport.inter_node.text(),
            "ob1/tcp on eth0");
}

TEST(Search, SpeedTakesNothingAway) {
  const std::vector<std::function<void(Trial&)>> losses = {[](Trial& trial) { trial.traits.tag_limit = -1; },
                                                           [](Trial& trial) { trial.traits.thread_level = -1; },
                                                           [](Trial& trial) { trial.traits.ranks_sharing_memory = -1; },
                                                           [](Trial& trial) { trial.traits.gpu_aware = false; },
                                                           [](Trial& trial) { hang(trial, Step::kWindow); },
                                                           [](Trial& trial) { trial.bandwidth_gbs = 0.3; }};
  for (const auto& lose : losses) {
    FakeCluster cluster(two_networks(), [&](const Variables& variables, Trial& trial) {
      slow_eth0(variables, trial);
      trial.traits.gpu_aware = true;
      if (!uses_eth0(trial)) lose(trial);
    });
    EXPECT_EQ(cluster.decide().candidate.name, kAsConfigured);
  }
}

TEST(Search, NoiseChangesNothing) {
  EXPECT_TRUE(holds([](const std::vector<uint8_t>& noise) {
    size_t next = 0;
    FakeCluster cluster(two_networks(), [&](auto&, Trial& trial) {
      if (next < noise.size()) trial.latency_us *= 1 + noise[next++] / 1000.0;
    });
    RC_ASSERT(cluster.decide().candidate.name == kAsConfigured);
  }));
}

TEST(Search, OneLuckyRunDoesNotWin) {
  int runs = 0;
  EXPECT_EQ(FakeCluster(two_networks(), [&](auto&, Trial& trial) { trial.latency_us = ++runs == 2 ? 5 : 10; })
                .decide()
                .candidate.name,
            kAsConfigured);
}

// Without eth0 there is ten times the bandwidth. `disturb` gets those runs, numbered from 1.
FakeCluster narrow_eth0(const std::function<void(int, Trial&)>& disturb) {
  return {two_networks(), [disturb, runs = 0](auto&, Trial& trial) mutable {
            if (uses_eth0(trial)) {
              trial.bandwidth_gbs /= 10;
            } else {
              disturb(++runs, trial);
            }
          }};
}

TEST(Search, UnluckyRunsDoNotCostALargeGain) {
  const Decision decision = narrow_eth0([](int run, Trial& trial) { trial.latency_us = run <= 3 ? 23 : 10; }).decide();
  EXPECT_EQ(decision.candidate.name, "tcp, preferring eth1");
  EXPECT_EQ(decision.trials.back().latency_us, 10);
}

TEST(Search, ALossThatShowsInEveryRunOutweighsALargeGain) {
  FakeCluster cluster = narrow_eth0([](int, Trial& trial) { trial.latency_us = 23; });
  EXPECT_EQ(cluster.decide().candidate.name, kAsConfigured);
  EXPECT_EQ(std::count(cluster.runs.begin(), cluster.runs.end(), "tcp, preferring eth1"), 4);
}

TEST(Search, NoisyLatencyDoesNotKeepANetworkThatTheProbesFoundSlow) {
  FakeCluster cluster = narrow_eth0([](int, Trial& trial) { trial.latency_us = 45; });
  cluster.situation.networks[0].round_trip_us = 4000;
  cluster.situation.networks[1].round_trip_us = 20;
  EXPECT_EQ(cluster.decide().candidate.name, "tcp, preferring eth1");
}

TEST(Search, ACandidateThatHangsOnceGetsNoFurtherChance) {
  for (const double first_latency : {10, 23}) {
    FakeCluster cluster = narrow_eth0([&](int run, Trial& trial) {
      if (run == 1) trial.latency_us = first_latency;
      if (run == 2) hang(trial, Step::kExchange);
    });
    EXPECT_EQ(cluster.decide().candidate.name, kAsConfigured);
  }
}

TEST(Search, ARunThatShowsNoGainIsRepeatedOnlyIfTheProbesExpectOne) {
  const auto choice = [](double eth0_round_trip_us) {
    FakeCluster cluster = narrow_eth0([](int run, Trial& trial) { trial.bandwidth_gbs = run == 1 ? 0.4 : 3; });
    cluster.situation.networks[0].round_trip_us = eth0_round_trip_us;
    cluster.situation.networks[1].round_trip_us = 20;
    return cluster.decide().candidate.name;
  };
  EXPECT_EQ(choice(4000), "tcp, preferring eth1");
  EXPECT_EQ(choice(20), kAsConfigured);
}

TEST(Search, TheJobAsConfiguredGetsFourTimesAsLongUnlessAProbeShowsWhy) {
  const auto first_limit = [](const Variables& settings, const char* fault) {
    FakeCluster cluster(two_networks(settings), [](auto&, auto&) {});
    cluster.situation.networks[0].fault = fault;
    cluster.decide();
    return cluster.limits[0];
  };
  EXPECT_EQ(first_limit({}, ""), 20);
  EXPECT_EQ(first_limit({{"OMPI_MCA_mtl", "ofi"}}, "no answer"), 20);
  EXPECT_EQ(first_limit({{"UCX_NET_DEVICES", "eth0"}}, ""), 20);
  EXPECT_EQ(first_limit({{"UCX_NET_DEVICES", "eth0"}}, "no answer"), 5);
}

TEST(Search, SpeedLeavesTheOtherNetworksOpenForSpawnAndConnect) {
  FakeCluster cluster(two_networks(), slow_eth0);
  EXPECT_EQ(resolve(cluster.decide().candidate.changes, cluster.situation.trial_ranks[0]),
            (Variables{{"OMPI_MCA_btl_tcp_latency_eth1", "1"}, {"OMPI_MCA_btl_tcp_bandwidth_eth1", "2000000000"}}));
}

TEST(Search, WhatCannotPreferANetworkIsNotNarrowedBesideSpareHosts) {
  FakeCluster cluster(make_situation(MpiFamily::kMpich, 2, {}, {"eth0", "eth1"}),
                      [](const Variables& variables, Trial& trial) {
                        trial.transport.inter_node =
                            TransportPath::parse("ch4/ucx/tcp on " + value_of(variables, "UCX_NET_DEVICES", "eth0"));
                        slow_eth0(variables, trial);
                      });
  EXPECT_EQ(cluster.decide().candidate.name, "tcp on eth1");
  cluster.situation.has_spare_hosts = allocation_is_larger({{"SLURM_JOB_NUM_NODES", "3"}}, 2);
  EXPECT_EQ(cluster.decide().candidate.name, kAsConfigured);
  EXPECT_FALSE(allocation_is_larger({{"SLURM_JOB_NUM_NODES", "2"}}, 2));
}

TEST(Search, WhenEverythingHangsItEndsInTimeAndChangesNothing) {
  FakeCluster cluster(two_networks(), [](auto&, Trial& trial) { hang(trial, Step::kPingPong); });
  const Decision decision = cluster.decide();
  EXPECT_LE(cluster.seconds, 80);
  EXPECT_THAT(decision.candidate.changes, IsEmpty());
  EXPECT_EQ(decision.findings.at(0).id, "no-working-transport");
  EXPECT_EQ(decision.findings.at(0).evidence.size(), decision.trials.size());
}

TEST(Search, TheVerdictPassedItsTrialAndKeepsToThePins) {
  EXPECT_TRUE(holds([](uint64_t seed, bool pinned) {
    const auto fails = [&](const std::string& name) { return stable_hash(name + std::to_string(seed)) / 256 % 3 != 0; };
    FakeCluster cluster(two_networks(),
                        [&](auto&, Trial& trial) { fails(trial.name) ? hang(trial, Step::kInit) : void(); });
    if (pinned) cluster.situation.settings.rules = {{.pin = {"OMPI_MCA_btl"}}};
    const Decision decision = cluster.decide();
    const bool sound =
        decision.kind == DecisionKind::kInitTimedOut ? all(cluster.runs, fails) : !fails(decision.candidate.name);
    RC_ASSERT(sound);
    RC_ASSERT(!pinned ||
              !resolve(decision.candidate.changes, cluster.situation.trial_ranks[0]).contains("OMPI_MCA_btl"));
  }));
}

TEST(Search, AFailedWindowChangesOnlyOneSidedSettingsAndWaitsToBeTold) {
  FakeCluster cluster(make_situation(MpiFamily::kOpenMpi, 2, {{"OMPI_MCA_osc", "^ucx,pt2pt"}}),
                      [](const Variables& variables, Trial& trial) {
                        if (contains(variables.at("OMPI_MCA_osc"), "pt2pt")) hang(trial, Step::kWindow);
                      });
  const Decision decision = cluster.decide();
  EXPECT_EQ(resolve(Verdict{.decision = decision}.changes(), cluster.situation.trial_ranks[0]),
            (Variables{{"OMPI_MCA_osc", "^ucx"}}));
  EXPECT_THAT(decision.findings, IsEmpty());
  EXPECT_EQ(decision.window_findings.at(0).id, "transport-fallback");
}

TEST(Networks, AreFoundBySubnetThenByNameThenByWhatIsLeft) {
  const Networks networks = find_networks({{.name = "a",
                                            .interfaces = {{"lo", "127.0.0.1", 8},
                                                           {"e0", "10.0.0.1", 24},
                                                           {"ib", "10.1.0.1", 24},
                                                           {"x", "10.8.0.1", 24},
                                                           {"d", "172.17.0.1", 16}}},
                                           {.name = "b",
                                            .interfaces = {{"lo", "127.0.0.1", 8},
                                                           {"e1", "10.0.0.2", 24},
                                                           {"ib", "10.2.0.1", 24},
                                                           {"y", "10.9.0.1", 24},
                                                           {"d", "172.17.0.1", 16}}}});
  Strings selectors;
  for (const auto& network : networks)
    selectors.push_back(network.selector + (network.fault.empty() ? "" : " ruled out"));
  EXPECT_THAT(selectors, ElementsAre("10.0.0.0/24", "172.17.0.0/16 ruled out", "ib", "10.8.0.0/24,10.9.0.0/24"));
}

TEST(Crowding, IsAWarningOnlyWhereCoresAreToSpare) {
  Situation situation = make_situation(MpiFamily::kMpich, 2);
  const Roster roster =
      make_roster({{"node1", "0"}, {"node1", "0"}, {"node1", "1-2"}, {"node2", "0-1"}, {"node2", "0-1"}});
  Verdict verdict;
  work_around_crowding(roster.hosts, situation, verdict);
  situation.hosts[0].cpus = 2;
  work_around_crowding(roster.hosts, situation, verdict);
  EXPECT_THAT(verdict.yielding_hosts, ElementsAre("node1"));
  EXPECT_THAT(verdict.findings.at(0).ranks, ElementsAre(0, 1));
  EXPECT_EQ(verdict.findings.at(0).severity, Severity::kWarning);
  EXPECT_EQ(verdict.findings.at(1).severity, Severity::kNote);
}

}  // namespace
}  // namespace mpitune
