#include "pmpi/watchdog/diagnosis.h"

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

ThreadView in_call(int rank, const std::string& call, std::vector<Transfer> transfers = {}, uint64_t collective = 0) {
  return {.rank = rank,
          .host = "a",
          .call = call,
          .waited = 60,
          .communicator_size = 2,
          .collective = collective,
          .transfers = std::move(transfers)};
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

TEST(Stall, TheTransportIsBlamedOnlyWhereCallsMatch) {
  const auto blames = [](const ThreadView& one, const ThreadView& other) {
    return diagnose_stall(job_of({one, other})).blames_transport;
  };
  EXPECT_TRUE(blames(in_call(0, "MPI_Send", {{true, 1, 5}}), in_call(1, "MPI_Recv", {{false, kAny, kAny}})));
  EXPECT_TRUE(blames(in_call(0, "MPI_Barrier", {}, 3), in_call(1, "MPI_Barrier", {}, 3)));
  EXPECT_FALSE(blames(in_call(0, "MPI_Send", {{true, 1, 5}}), in_call(1, "MPI_Recv", {{false, 0, 6}})));
  EXPECT_FALSE(blames(in_call(0, "MPI_Recv", {{false, 1, 5}}), in_call(1, "MPI_Recv", {{false, 0, 5}})));
  EXPECT_FALSE(blames(in_call(0, "MPI_Barrier", {}, 3), in_call(1, "MPI_Bcast", {}, 3)));
  // Rank 1 may have had its message already, and be stuck on its own send.
  EXPECT_FALSE(
      blames(in_call(0, "MPI_Send", {{true, 1, 5}}), in_call(1, "MPI_Sendrecv", {{false, 0, 5}, {true, 0, 6}})));
}

TEST(Stall, NamesTheRankThatIsWaitedFor) {
  ThreadView just_arrived = in_call(1, "MPI_Barrier", {}, 3);
  just_arrived.waited = 1;
  for (const auto& other : {in_call(1, ""), just_arrived}) {
    const Finding finding = diagnose_stall(job_of({in_call(0, "MPI_Barrier", {}, 3), other})).finding.value();
    EXPECT_EQ(finding.id, "stall");
    EXPECT_THAT(finding.ranks, ElementsAre(1));
  }
}

}  // namespace
}  // namespace mpitune
