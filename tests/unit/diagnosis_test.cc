#include "daemon/diagnosis/diagnosis.h"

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

}  // namespace
}  // namespace mpitune
