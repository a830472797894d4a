#include "daemon/diagnosis/diagnosis.h"

#include "daemon/diagnosis/other_jobs.h"
#include "pmpi/lifecycle/tuning.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

ThreadView in_init(int rank, const std::string& module) {
  return {.rank = rank,
          .host = "a",
          .phase = Phase::kInit,
          .call = "MPI_Init",
          .waited = 60,
          .stack = {{{.address = {module, 16}}}}};
}

JobView job_of(ThreadViews threads, Attendance attendance = Attendance::kAllPresent, int ranks = 2) {
  return {.mpi = {MpiFamily::kOpenMpi},
          .ranks = ranks,
          .attendance = attendance,
          .limit = 60,
          .threads = std::move(threads)};
}

TEST(StartUp, BlamesTheRankInsideATransportAndFitsAScreen) {
  ThreadViews threads;
  for (int rank = 0; rank < 1000; ++rank)
    threads.push_back(in_init(rank, rank == 17 ? "/lib/libpsm2.so.2" : "/lib/libpmix.so.2"));
  const Diagnosis diagnosis = diagnose_start_up(job_of(threads, Attendance::kAllPresent, 1000));
  EXPECT_THAT(diagnosis.finding.value().ranks, ElementsAre(17));
  EXPECT_EQ(diagnosis.finding.value().remedy, "export OMPI_MCA_pml='^cm'");
  EXPECT_EQ(diagnosis.finding.value().evidence.size(), 4U);
  EXPECT_TRUE(diagnosis.blames_transport);
}

TEST(StartUp, AnAbsentRankIsNamedOnceAndMayBeLate) {
  const Diagnosis untaken = diagnose_start_up(job_of({in_init(0, "libc.so")}, Attendance::kNotTaken));
  EXPECT_THAT(untaken.finding.value().ranks, ElementsAre(1));
  EXPECT_TRUE(untaken.may_be_late && !untaken.blames_transport);
  EXPECT_FALSE(diagnose_start_up(job_of({in_init(0, "libc.so")}, Attendance::kSomeAbsent)).finding);
}

TEST(OtherJobs, AnUnansweredConnectionPointsToANetworkThatReachesOtherHosts) {
  const std::string table =
      "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n"
      "   0: 010011AC:9000 010011AC:0400 01 00000000:00000000 00:00000000 00000000     0        0 11 1\n"
      "   1: 0100010A:9001 0200010A:0400 01 00000000:00000000 00:00000000 00000000     0        0 12 1\n"
      "   2: 0100010A:9002 0300010A:0400 02 00000001:00000000 01:00000010 00000000     0        0 13 1\n";
  const std::string stuck = "   3: 0100000A:9003 0200000A:0401 02 00000001:00000000 01:00000123 00000003 0 0 14 1\n";
  const auto explain = [](const std::string& text, const MpiIdentity& mpi) {
    return explain_unanswered_connection({.call = "MPI_Send"}, mpi, parse_connections(text),
                                         {{"docker0", "172.17.0.1"}, {"eth0", "10.0.0.1"}, {"eth1", "10.1.0.1"}});
  };
  EXPECT_FALSE(explain(table, {MpiFamily::kOpenMpi}));
  const Finding finding = explain(table + stuck, {MpiFamily::kOpenMpi}).value();
  EXPECT_THAT(finding.message, HasSubstr("10.0.0.2:1025 over eth0"));
  EXPECT_THAT(finding.remedy, HasSubstr("export OMPI_MCA_btl_tcp_if_include=eth1 "));
  EXPECT_THAT(explain(table + stuck, {MpiFamily::kIntel}).value().remedy, HasSubstr("export FI_TCP_IFACE=eth1 "));
  EXPECT_THAT(explain(stuck, {MpiFamily::kOpenMpi}).value().remedy, HasSubstr("open the firewall on eth0"));
}

TEST(OtherJobs, ASpawnedOneInheritsTransportSettingsAndNothingElse) {
  const Verdict child = read_inheritance(
      write_inheritance({.decision = {.kind = DecisionKind::kProbeFault,
                                      .candidate = {"tcp on eth1", {{Edit::kNetwork, "FI_TCP_IFACE", "10.1.0.0/24"}}},
                                      .findings = {{.id = "transport-fallback"}}},
                         .base = {{Edit::kDefault, "LD_PRELOAD", "other.so"}, {Edit::kDefault, "UCX_TLS", "tcp"}},
                         .cache_entry = "key"}));
  const RankSettings rank{.interfaces = {{"ens7", "10.1.0.9", 24}}};
  EXPECT_EQ(resolve(child.changes(), rank), (Variables{{"FI_TCP_IFACE", "ens7"}, {"UCX_TLS", "tcp"}}));
  EXPECT_TRUE(child.source == Source::kParent && child.cache_entry.empty() && child.decision.findings.empty());
}

}  // namespace
}  // namespace mpitune
