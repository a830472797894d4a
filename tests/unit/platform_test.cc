#include "common/fd.h"
#include "tests/unit/support.h"
#include "tuner/rendezvous/uplink.h"

namespace mpitune {
namespace {

TEST(Launcher, ABatchScriptsLoneProcessHasNone) {
  const Variables batch = {{"SLURM_JOB_ID", "7"}, {"SLURM_NTASKS", "4"}, {"SLURM_PROCID", "0"}};
  EXPECT_EQ(detect_launcher(batch, false).kind, LauncherKind::kNone);
  Variables step = batch;
  step.insert({{"SLURM_STEP_ID", "2"}, {"SLURM_STEP_NUM_TASKS", "4"}});
  EXPECT_EQ(detect_launcher(step, false).job, "7.2");
  EXPECT_EQ(detect_launcher(step, false).size, 4);
}

TEST(Launcher, TheInnerOfTwoIsTheOneThatTheMpiSpeaks) {
  const Variables both = {{"OMPI_COMM_WORLD_RANK", "1"},
                          {"OMPI_COMM_WORLD_SIZE", "2"},
                          {"PMI_RANK", "5"},
                          {"PMI_SIZE", "8"},
                          {"PMI_FD", "9"},
                          {"MPI_LOCALNRANKS", "8"},
                          {"SLURM_STEP_ID", "0"}};
  EXPECT_EQ(detect_launcher(both, true).rank, 1);
  EXPECT_EQ(detect_launcher(both, false).kind, LauncherKind::kHydra);
}

TEST(Launcher, PmiFdIsLeftAloneForAnMpiThatSpeaksPmi2) {
  const auto [ours, theirs] = socket_pair();
  const Launcher srun{.kind = LauncherKind::kSlurm, .pmi_fd = ours.get()};
  EXPECT_EQ(shared_protocol(srun, {MpiFamily::kMpich}, {}), Protocol::kPmi1);
  EXPECT_EQ(shared_protocol(srun, {.family = MpiFamily::kMpich, .companions = {"/lib/libpmi2.so.0"}}, {}),
            Protocol::kNone);
  EXPECT_EQ(shared_protocol(srun, {MpiFamily::kIntel}, {{"I_MPI_PMI_LIBRARY", "x"}}), Protocol::kNone);
}

TEST(MpiIdentity, FromEachLibrarysOwnWords) {
  EXPECT_EQ(parse_library_version("Open MPI v5.0.11, package: Open MPI").name(), "Open MPI 5.0.11");
  EXPECT_EQ(parse_library_version("Intel(R) MPI Library 2021.17 for Linux* OS\n").name(), "Intel MPI 2021.17");
  EXPECT_TRUE(parse_library_version("MPICH Version:\t4.0.2\nMPICH Device:\tch4:ucx\n").is_supported());
  EXPECT_FALSE(parse_library_version("MPICH Version:\t4.0.2\nMPICH Device:\tch3:sock\n").is_supported());
  EXPECT_FALSE(parse_library_version("Open MPI v6.0.0").is_supported());
  EXPECT_FALSE(parse_library_version("MPI VERSION    : CRAY MPICH version 8.1").is_supported());
}

}  // namespace
}  // namespace mpitune
