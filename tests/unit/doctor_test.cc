// The doctor's verdicts. Facts stand in for RDMA hardware, for Intel MPI before 2021.6 and for PMIx in a container.
#include "common/json.h"
#include "tests/unit/support.h"
#include "tools/doctor/examine.h"
#include "tools/doctor/judge.h"
#include "tools/doctor/pages.h"
#include "tools/doctor/summary.h"
#include "tools/doctor/visit.h"

namespace mpitune {
namespace {

Examination sound_host(MpiFamily family, const Variables& settings = {}) {
  const Situation situation = make_situation(family, 1);
  Examination host{.facts = situation.hosts[0], .mpi = situation.mpi, .settings = settings};
  host.facts.locked_memory_limit = UINT64_MAX;
  host.discovery = {{true, false, {"tcp", "shm"}}, {true, false, {"self/memory", "posix/memory", "tcp/eth0"}}};
  return host;
}

Examination infiniband_host(MpiFamily family, const Variables& settings = {}) {
  Examination host = sound_host(family, settings);
  host.facts.rdma = {{"mlx5_0", 1, Fabric::kInfiniBand, true}};
  host.discovery.libfabric.names.emplace_back("verbs");
  host.discovery.ucx.names.emplace_back("rc_mlx5/mlx5_0:1");
  return host;
}

Strings verdicts_on(const Checkup& checkup) {
  Strings ids;
  for (const auto& finding : judge(checkup)) ids.push_back(fmt::format("{} {}", name_of(finding.severity), finding.id));
  return ids;
}

Strings verdicts_on(const Examination& host) { return verdicts_on(Checkup{.hosts = {host}}); }

TEST(Doctor, SettingsThatWorkAreLeftAlone) {
  for (const auto family : {MpiFamily::kOpenMpi, MpiFamily::kMpich, MpiFamily::kIntel}) {
    for (const Variables& settings :
         std::vector<Variables>{{},
                                {{"UCX_TLS", "rc_x,sm,cuda_copy"}},
                                {{"UCX_TLS", "^tcp"}, {"FI_PROVIDER", "^psm3"}},
                                {{"UCX_TLS", "all"}, {"UCX_NET_DEVICES", "mlx5_0:1,mlx5_9:1"}},
                                {{"FI_PROVIDER", "verbs;ofi_rxm"}},
                                {{"OMPI_MCA_btl_tcp_if_include", "10.0.0.0/8"}}})
      EXPECT_THAT(verdicts_on(infiniband_host(family, settings)), IsEmpty()) << export_line(settings);
  }
  EXPECT_THAT(verdicts_on(sound_host(MpiFamily::kIntel, {{"UCX_TLS", "rc"}})), IsEmpty());
}

TEST(Doctor, ProbesOnTheLaunchersPortsOnlyWhereTheRanksHaveARangeToo) {
  DoctorOptions options{.launcher_ports = "20000-20099"};
  EXPECT_EQ(probe_ports(options, "").allowed, "");
  EXPECT_EQ(probe_ports(options, "20100-20199").allowed, "20000-20099");
  options.ports = "20200-20209";
  EXPECT_EQ(probe_ports(options, "20100-20199").allowed, "20200-20209");
  EXPECT_EQ(probe_ports(options, "20100-20199").reserved, "20100-20199");
}

TEST(Doctor, WhatIsAskedForMustBeThere) {
  for (const auto& host : {sound_host(MpiFamily::kIntel, {{"FI_PROVIDER", "efa"}}),
                           sound_host(MpiFamily::kMpich, {{"UCX_TLS", "rc,sm,self"}}),
                           sound_host(MpiFamily::kMpich, {{"UCX_NET_DEVICES", "mlx5_0:1"}}),
                           sound_host(MpiFamily::kOpenMpi, {{"OMPI_MCA_pml", "cm"}, {"OMPI_MCA_mtl", "psm2"}})})
    EXPECT_THAT(verdicts_on(host), ElementsAre("error provider-absent")) << export_line(host.settings);
}

TEST(Doctor, OnlyTheMpisOwnVariablesCountAndWithoutAnMpiAllDo) {
  for (const auto& [family, name] : {std::pair{MpiFamily::kIntel, "I_MPI_OFI_PROVIDER"},
                                     {MpiFamily::kOpenMpi, "OMPI_MCA_mtl_ofi_provider_include"},
                                     {MpiFamily::kOpenMpi, "OMPI_MCA_btl_tcp_if_include"}}) {
    Examination host = sound_host(family, {{name, "absent"}});
    EXPECT_THAT(verdicts_on(host), ElementsAre("error provider-absent")) << name;
    host.mpi.reset();
    EXPECT_THAT(verdicts_on(host), Contains("error provider-absent")) << name;
    EXPECT_THAT(verdicts_on(sound_host(MpiFamily::kMpich, host.settings)), IsEmpty()) << name;
  }
}

TEST(Doctor, EthernetBesideAnIdleInfiniBand) {
  Examination no_driver = sound_host(MpiFamily::kMpich);
  no_driver.facts.rdma = infiniband_host(MpiFamily::kMpich).facts.rdma;
  for (const auto& host : {no_driver, infiniband_host(MpiFamily::kIntel, {{"FI_PROVIDER", "tcp"}}),
                           infiniband_host(MpiFamily::kOpenMpi, {{"OMPI_MCA_pml", "ob1"}})})
    EXPECT_THAT(verdicts_on(host), ElementsAre("warning tcp-beside-rdma"));
  no_driver.facts.rdma[0].active = false;
  EXPECT_THAT(verdicts_on(no_driver), ElementsAre("warning rdma-port-down"));
}

TEST(Doctor, LockedMemoryMattersOnlyWithRdma) {
  Examination host = infiniband_host(MpiFamily::kOpenMpi);
  host.facts.locked_memory_limit = 8U << 20U;
  EXPECT_THAT(verdicts_on(host), ElementsAre("warning locked-memory-low"));
  host.facts.rdma.clear();
  EXPECT_THAT(verdicts_on(host), IsEmpty());
}

TEST(Doctor, AnEmptyCpulistMattersOnlyToAnOldIntelMpi) {
  Examination host = sound_host(MpiFamily::kIntel);
  host.cpulist_is_empty = true;
  EXPECT_THAT(verdicts_on(host), IsEmpty());
  host.mpi = MpiIdentity{MpiFamily::kIntel, "2021.5"};
  EXPECT_THAT(verdicts_on(host), ElementsAre("error cpulist-empty"));
  host.cpulist_is_empty = false;
  EXPECT_THAT(verdicts_on(host), IsEmpty());
}

TEST(Doctor, PmixInAContainerUnderSrun) {
  Examination host = sound_host(MpiFamily::kOpenMpi);
  host.launcher.kind = LauncherKind::kSlurm;
  host.pmix_stores = "ds21,ds12,hash";
  EXPECT_THAT(verdicts_on(host), IsEmpty());
  host.facts.confinement = "userns=true";
  EXPECT_EQ(judge({.hosts = {host}}).at(0).remedy, "export PMIX_MCA_gds='^ds12'");
}

TEST(Doctor, ASlurmWithoutTheMpisFlavour) {
  Checkup checkup{.launcher = {"srun", LauncherKind::kSlurm, true, parse_srun_flavours("srun: none\nsrun: pmi2\n")},
                  .hosts = {sound_host(MpiFamily::kOpenMpi)}};
  checkup.hosts[0].mpi_can_speak_to_launcher = false;
  EXPECT_THAT(verdicts_on(checkup), ElementsAre("error launcher-mismatch", "error pmi-missing"));
  EXPECT_THAT(judge(checkup)[0].remedy, Not(HasSubstr("srun")));
  checkup.launcher.srun_flavours = parse_srun_flavours("\tpmi2\nspecific pmix plugin versions available: pmix_v4\n");
  EXPECT_THAT(verdicts_on(checkup), ElementsAre("error launcher-mismatch"));
}

TEST(Doctor, AThousandHostsGiveOneFindingAFaultAndNameTheOddOne) {
  Checkup checkup;
  for (int i = 0; i < 1000; ++i) {
    Examination& host = checkup.hosts.emplace_back(sound_host(MpiFamily::kMpich));
    host.facts.name = fmt::format("n{}", i);
    host.facts.shm_free_bytes = (32U << 20U) + i;
  }
  checkup.hosts[0].mpi = MpiIdentity{MpiFamily::kMpich, "4.2"};
  checkup.hosts[7].addresses_of_name = {"127.0.1.1"};
  ASSERT_THAT(verdicts_on(checkup), ElementsAre("warning shm-small", "warning name-lookup", "warning hosts-differ"));
  const Findings findings = judge(checkup);
  EXPECT_EQ(findings[0].hosts.size(), 1000);
  EXPECT_THAT(findings[1].hosts, ElementsAre("n7"));
  EXPECT_THAT(findings[2].hosts, ElementsAre("n0"));
  EXPECT_LT(split(format_checkup(checkup, findings), "\n").size(), 30);
}

TEST(Doctor, ADeadNetworkIsAsGraveAsItsUse) {
  const Situation situation = make_situation(MpiFamily::kOpenMpi, 2, {}, {"eth0", "eth1"});
  Checkup checkup{.networks = situation.networks};
  for (const auto& facts : situation.hosts) checkup.hosts.emplace_back(sound_host(MpiFamily::kOpenMpi)).facts = facts;
  checkup.networks[1].fault = "no answer";
  EXPECT_THAT(verdicts_on(checkup), ElementsAre("warning network-unreachable"));
  for (auto& host : checkup.hosts) host.settings = {{"OMPI_MCA_btl_tcp_if_include", "eth0"}};
  EXPECT_THAT(verdicts_on(checkup), ElementsAre("note network-unreachable"));
  checkup.networks[0].fault = "no answer";
  EXPECT_THAT(verdicts_on(checkup), ElementsAre("error network-unreachable", "error network-unreachable"));
}

TEST(Doctor, EveryKeyOfTheSampleIsStillWritten) {
  const Json sample = parse_json(read_fact(source_path("tests/samples/doctor-1.json")));
  const auto checkup = sample.get<Checkup>();
  const Json written = parse_json(checkup_as_json(checkup, judge(checkup), false));
  EXPECT_EQ(written.at("format"), sample.at("format"));
  const Json keys = written.flatten();
  const Json wanted = sample.flatten();
  for (const auto& [key, value] : wanted.items()) EXPECT_TRUE(keys.contains(key)) << key;
}

TEST(Pieces, SurviveBeingMixedAndLabelled) {
  EXPECT_TRUE(holds([](const std::string& seed) {
    const Strings messages = {"a" + seed, std::string(*rc::gen::inRange(1, 3000), '\n') + seed};
    std::vector<Strings> queues = {to_pieces("one", messages[0]), to_pieces("two", messages[1])};
    PieceCollector collector;
    Strings received(2);
    while (!queues[0].empty() || !queues[1].empty()) {
      const size_t sender = queues[0].empty() ? 1 : queues[1].empty() ? 0 : *rc::gen::inRange(0, 2);
      received[sender] += collector.add("[3] " + queues[sender][0] + "\n").value_or("");
      queues[sender].erase(queues[sender].begin());
    }
    RC_ASSERT(received == messages);
  }));
}

TEST(Explain, HasAPageForEachIdAndGuessesAtOthers) {
  for (const auto& entry : catalogue()) {
    EXPECT_THAT(page_of_finding(entry.id), testing::StartsWith(std::string(entry.id) + ": "));
    EXPECT_THAT(list_of_findings(), HasSubstr(std::string(entry.summary)));
  }
  EXPECT_EQ(page_of_finding("warning[INIT_HANG]:"), page_of_finding("init-hang"));
  EXPECT_THAT([] { page_of_finding("launcher"); },
              testing::ThrowsMessage<Error>(HasSubstr("launcher-mismatch or launcher-hang or launcher-failed")));
  EXPECT_THAT([] { page_of_finding(""); }, testing::ThrowsMessage<Error>(HasSubstr("lists them")));
}

}  // namespace
}  // namespace mpitune
