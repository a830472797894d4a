// Fabrics for which there is no hardware to test on: sysfs trees and hwloc XML stand in for it.
#include "tuner/vendors/fabrics.h"

#include "platform/inspect/hwloc_topology.h"
#include "platform/topology.h"
#include "tests/unit/support.h"
#include "tuner/policy/compare.h"
#include "tuner/policy/explain.h"
#include "tuner/policy/options.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// A fixture has one line for each file: its path under /sys, a space, and its content.
std::vector<RdmaPort> ports_in(const std::string& fixture) {
  const TemporaryFolder sysfs("/tmp");
  for (const auto& line : split(read_fact(source_path("tests/fixtures/" + fixture + ".sysfs")), "\n")) {
    const size_t space = line.find(' ');
    put_file(sysfs.path() + "/" + line.substr(0, space), line.substr(space + 1) + "\n");
  }
  return list_rdma_ports(sysfs.path());
}

Situation cluster_of(const std::string& fixture, MpiFamily family, const Variables& settings = {}) {
  Situation situation = make_situation(family, 2, settings);
  for (auto& host : situation.hosts) host.rdma = ports_in(fixture);
  return situation;
}

Strings rdma_libraries(const Situation& situation) {
  Candidates candidates = candidates_for(Category::kNetworkLibrary, situation);
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.last_resort; });
  return names_of(candidates);
}

Strings rdma_libraries(const std::string& fixture, MpiFamily family) {
  return rdma_libraries(cluster_of(fixture, family));
}

Variables first_settings(const std::string& fixture) {
  const Situation situation = cluster_of(fixture, MpiFamily::kOpenMpi);
  return resolve(candidates_for(Category::kNetworkLibrary, situation).at(0).changes, situation.trial_ranks[0]);
}

Strings described(const std::vector<RdmaPort>& ports) {
  Strings texts;
  for (const auto& port : ports)
    texts.push_back(fmt::format("{} {}{}", port.name(), name_of(port.fabric), port.active ? "" : " down"));
  return texts;
}

TEST(Fabrics, AreToldApartInSysfs) {
  EXPECT_THAT(described(ports_in("infiniband")), ElementsAre("mlx5_0:1 infiniband", "mlx5_1:1 roce down"));
  EXPECT_THAT(described(ports_in("roce")), ElementsAre("irdma0:1 roce"));
  EXPECT_THAT(described(ports_in("omni-path")), ElementsAre("opap59s0:1 omni-path"));
  EXPECT_THAT(described(ports_in("efa")), ElementsAre("rdmap0s6:1 efa"));
  EXPECT_THAT(described(ports_in("slingshot")), ElementsAre("cxi0:1 slingshot", "cxi1:1 slingshot down"));
}

TEST(Fabrics, AreToldApartInHwloc) {
  const Topology topology = load_topology(source_path("tests/fixtures/every-fabric.xml"));
  EXPECT_THAT(described(topology.rdma), ElementsAre("mlx5_0:1 infiniband", "mlx5_1:1 roce down", "hfi1_0:1 omni-path",
                                                    "rdmap0s6:1 efa", "hsn0:1 slingshot"));
  EXPECT_TRUE(topology.has_gpu);
}

TEST(Fabrics, OpenMpisOrder) {
  const auto family = MpiFamily::kOpenMpi;
  EXPECT_THAT(rdma_libraries("infiniband", family),
              ElementsAre("ucx without tcp", "ucx on any device", "libfabric verbs", "ucx without collective offload"));
  EXPECT_EQ(rdma_libraries("roce", family), rdma_libraries("infiniband", family));
  EXPECT_THAT(rdma_libraries("omni-path", family), ElementsAre("psm2", "libfabric opx", "libfabric psm2"));
  EXPECT_THAT(rdma_libraries("efa", family), ElementsAre("libfabric efa"));
  EXPECT_THAT(rdma_libraries("slingshot", family), ElementsAre("libfabric cxi"));
}

TEST(Fabrics, TheMpichFamilysOrder) {
  EXPECT_THAT(rdma_libraries("infiniband", MpiFamily::kIntel),
              ElementsAre("libfabric mlx", "libfabric verbs", "libfabric psm3"));
  EXPECT_THAT(rdma_libraries("efa", MpiFamily::kIntel), ElementsAre("libfabric efa"));
  EXPECT_THAT(rdma_libraries("omni-path", MpiFamily::kMpich), ElementsAre("libfabric opx", "libfabric psm2"));
  EXPECT_EQ(rdma_libraries("roce", MpiFamily::kMpich).at(0), "ucx without tcp");
}

TEST(Fabrics, EachKeepsTheOtherLibraryOut) {
  EXPECT_EQ(
      first_settings("infiniband"),
      (Variables{
          {"OMPI_MCA_pml", "ucx"}, {"OMPI_MCA_mtl", "^ofi"}, {"OMPI_MCA_btl", "^ofi,openib"}, {"UCX_TLS", "^tcp"}}));
  EXPECT_EQ(first_settings("omni-path").at("OMPI_MCA_osc"), "^ucx");
  EXPECT_EQ(first_settings("efa").at("FI_PROVIDER"), "efa");
}

TEST(Fabrics, OnlyWhatIsPresentOnEveryHostIsOffered) {
  Situation situation = cluster_of("omni-path", MpiFamily::kIntel);
  situation.discovery.libfabric = {.answered = true, .names = {"psm2", "tcp"}};
  EXPECT_THAT(rdma_libraries(situation), ElementsAre("libfabric psm2"));
  situation.hosts[1].rdma[0].active = false;
  EXPECT_THAT(rdma_libraries(situation), ElementsAre("libfabric tcp"));
}

TEST(Fabrics, TcpBesideAnActiveDeviceIsAWarningThatNamesTheExclusion) {
  const Situation situation = cluster_of("infiniband", MpiFamily::kOpenMpi, {{"OMPI_MCA_pml", "^ucx"}});
  Trial trial{.step = Step::kDone, .transport = transport_named("ob1/vader", "ob1/tcp on eth0")};
  const Findings findings = explain_choice(situation, trial, {}, trial);
  EXPECT_EQ(findings.at(0).id, "tcp-beside-rdma");
  EXPECT_THAT(findings.at(0).remedy, HasSubstr("OMPI_MCA_pml=ucx"));
  EXPECT_THAT(names_of(faster_candidates(situation, trial)), Not(Contains(HasSubstr("ucx"))));
  trial.transport.inter_node = TransportPath::parse("ucx/rc_mlx5 on mlx5_0:1");
  EXPECT_THAT(explain_choice(situation, trial, {}, trial), IsEmpty());
}

TEST(Fabrics, SpeedNeverLeavesALibraryThatMayServeGpusOrOffload) {
  const Trial ucx{.init_ms = 900, .transport = transport_named("ucx/posix", "ucx/rc_mlx5 on mlx5_0:1")};
  const Trial tcp{.init_ms = 900, .transport = transport_named("ucx/posix", "ucx/tcp on eth0")};
  const Trial other{.transport = transport_named("cm/ofi/verbs", "cm/ofi/verbs on mlx5_0")};
  Situation situation = cluster_of("infiniband", MpiFamily::kOpenMpi);
  EXPECT_TRUE(takes_away(other, ucx, situation));
  EXPECT_THAT(faster_candidates(situation, ucx), IsEmpty());
  EXPECT_FALSE(faster_init_candidate(situation, ucx));
  EXPECT_THAT(names_of(faster_candidates(situation, tcp)), Not(Contains(HasSubstr("offload"))));
  EXPECT_FALSE(takes_away(other, tcp, situation));
  situation.hosts[1].has_gpu = true;
  EXPECT_TRUE(takes_away(other, tcp, situation));
}

TEST(Fabrics, AUsersChoiceOfTcpIsNotBypassedByAnotherLibrary) {
  const Trial tcp{.transport = transport_named("ob1/vader", "ob1/tcp on eth0")};
  EXPECT_THAT(faster_candidates(cluster_of("efa", MpiFamily::kOpenMpi), tcp), Not(IsEmpty()));
  EXPECT_THAT(faster_candidates(cluster_of("efa", MpiFamily::kOpenMpi, {{"OMPI_MCA_btl", "self,vader,tcp"}}), tcp),
              IsEmpty());
}

TEST(Fabrics, WhatCanCostGpuMemoryHasAPrice) {
  const auto priced = [](Situation situation, bool has_gpu) {
    situation.hosts[0].has_gpu = has_gpu;
    Candidates candidates = list_candidates(situation);
    std::erase_if(candidates, [](const Candidate& candidate) { return !contains(candidate.price, "GPU"); });
    return names_of(candidates);
  };
  Situation open_mpi = cluster_of("efa", MpiFamily::kOpenMpi);
  EXPECT_THAT(priced(open_mpi, false), IsEmpty());
  EXPECT_THAT(priced(open_mpi, true), ElementsAre("libfabric efa", "without UCX", "ob1", "no shared memory"));
  open_mpi.mpi.version = "5.0.3";
  EXPECT_THAT(priced(open_mpi, true), Not(Contains("libfabric efa")));
  Situation mpich = cluster_of("infiniband", MpiFamily::kMpich);
  mpich.settings.rules = {{.candidates = {{"rc", {{"UCX_TLS", "rc,sm"}}}, {"rc and cuda", {{"UCX_TLS", "rc,cuda"}}}}}};
  EXPECT_THAT(priced(mpich, true), ElementsAre("rc", "ucx without RDMA or GPUs"));
}

TEST(Fabrics, Mpich5HasUccTurnedOffToo) {
  Situation situation = cluster_of("infiniband", MpiFamily::kMpich, {{"MPIR_CVAR_CH4_UCC_ENABLE", "1"}});
  EXPECT_THAT(workaround(Fault::kOffloadStuck, situation.mpi), Not(HasSubstr("UCC")));
  situation.mpi.version = "5.0.2";
  EXPECT_THAT(workaround(Fault::kOffloadStuck, situation.mpi), HasSubstr("MPIR_CVAR_CH4_UCX_ENABLE_UCC=0"));
  const Candidates libraries = candidates_for(Category::kNetworkLibrary, situation);
  EXPECT_EQ(resolve(libraries.at(2).changes, situation.trial_ranks[0]).at("MPIR_CVAR_CH4_UCX_ENABLE_UCC"), "0");
  EXPECT_EQ(libraries.at(3).name, "libfabric verbs");
  EXPECT_EQ(libraries.at(3).price, kLosesOffload);
}

TEST(Fabrics, ATrialTellsUcxTheRealSizeAsItsMpiWould) {
  const auto told = [](MpiFamily family, const Variables& settings) {
    const Situation situation = make_situation(family, 2, settings);
    return resolve(size_changes(situation.mpi, situation.trial_ranks[0], 512, 64), situation.trial_ranks[0]);
  };
  EXPECT_EQ(told(MpiFamily::kOpenMpi, {}), (Variables{{"UCX_NUM_EPS", "512"}, {"UCX_NUM_PPN", "64"}}));
  EXPECT_EQ(told(MpiFamily::kMpich, {}), (Variables{{"UCX_NUM_EPS", "512"}}));
  EXPECT_THAT(told(MpiFamily::kMpich, {{"UCX_NUM_EPS", "8"}}), IsEmpty());
}

TEST(Fabrics, ARuleMatchesOnAllItsConditions) {
  const Situation situation = cluster_of("efa", MpiFamily::kOpenMpi);
  EXPECT_TRUE(rule_matches({"", {"openmpi"}, "4.1", {"efa"}, {"x", "node[12]"}, "4", ">1"}, situation));
  for (const SiteRule& rule : std::vector<SiteRule>{{.mpi = {"mpich"}},
                                                    {.version = ">=5"},
                                                    {.fabric = {"ethernet"}},
                                                    {.hosts = {"node1"}},
                                                    {.ranks = "<4"},
                                                    {.host_count = "1"}}) {
    EXPECT_FALSE(rule_matches(rule, situation));
  }
}

}  // namespace
}  // namespace mpitune
