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

TEST(Launcher, AllNodesOfALargeStepHaveOneNameAndARequeuedStepAnother) {
  const auto run_with = [](Variables variables) {
    variables.insert({{"SLURM_JOB_ID", "7"},
                      {"SLURM_STEP_ID", "0"},
                      {"SLURM_PROCID", "0"},
                      {"SLURM_STEP_NUM_TASKS", "96"},
                      {"SLURM_STEP_LAUNCHER_PORT", "40001"},
                      {"SLURM_SRUN_COMM_PORT", "40001"}});
    return detect_launcher(variables, false).run;
  };
  EXPECT_EQ(run_with({{"SLURM_PROCID", "49"}, {"SLURM_SRUN_COMM_PORT", "40002"}}), run_with({}));
  EXPECT_EQ(run_with({{"SLURM_HET_SIZE", "2"}, {"SLURM_STEP_LAUNCHER_PORT", "40003"}}),
            run_with({{"SLURM_HET_SIZE", "2"}}));
  EXPECT_NE(run_with({{"SLURM_STEP_LAUNCHER_PORT", "40003"}}), run_with({}));
  EXPECT_NE(run_with({{"SLURM_RESTART_COUNT", "1"}}), run_with({}));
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
  EXPECT_EQ(shared_protocol(srun, {MpiFamily::kIntel, "2021.17"}, {{"I_MPI_PMI_LIBRARY", "x"}}), Protocol::kNone);
}

MpiIdentity mpich_configured(const std::string& options, const Strings& companions = {}) {
  MpiIdentity mpi = parse_library_version("MPICH Version:\t4.1.2\nMPICH configure:\t--prefix=/opt " + options + "\n");
  mpi.companions = companions;
  return mpi;
}

TEST(Launcher, AnMpichsOwnPmi2ClientIsKnownByItsConfigureLine) {
  const auto [ours, theirs] = socket_pair();
  const Launcher srun{.kind = LauncherKind::kSlurm, .pmi_fd = ours.get()};
  for (const char* options : {"--with-pmi=pmi2", "'--with-pmi=pmi2/simple' --with-pm=no", "--with-pmi2=/usr"}) {
    EXPECT_EQ(shared_protocol(srun, mpich_configured(options), {}), Protocol::kNone) << options;
    EXPECT_EQ(native_protocol(mpich_configured(options)), Protocol::kNone) << options;
  }
  for (const char* options : {"", "--with-pmi=pmi1", "--with-pmix=no --without-pmi2", "--with-pm=hydra"})
    EXPECT_EQ(shared_protocol(srun, mpich_configured(options), {}), Protocol::kPmi1) << options;
  EXPECT_EQ(shared_protocol(srun, mpich_configured(""), {{"MVP_PMI_VERSION", "2"}}), Protocol::kNone);
  EXPECT_EQ(shared_protocol(srun, mpich_configured(""), {{"MPIR_CVAR_PMI_VERSION", "auto"}}), Protocol::kPmi1);
}

TEST(Launcher, AnMpichBuiltForPmixGetsPmixInItsTrials) {
  const Strings pmix = {"/lib/libpmix.so.2"};
  for (const char* options : {"--with-pmix", "--with-pmix=/opt/pmix", "--with-pmi=pmix", "--with-pmilib=pmix"})
    EXPECT_EQ(native_protocol(mpich_configured(options, pmix)), Protocol::kPmix) << options;
  EXPECT_EQ(native_protocol(mpich_configured("", pmix)), Protocol::kPmi1);  // the program has loaded it
  EXPECT_EQ(native_protocol(mpich_configured("--with-pmi=pmix")), Protocol::kNone);
}

TEST(MpiIdentity, FromEachLibrarysOwnWords) {
  EXPECT_EQ(parse_library_version("Open MPI v5.0.11, package: Open MPI").name(), "Open MPI 5.0.11");
  EXPECT_EQ(parse_library_version("Intel(R) MPI Library 2021.17 for Linux* OS\n").name(), "Intel MPI 2021.17");
  EXPECT_TRUE(parse_library_version("MPICH Version:\t4.0.2\nMPICH Device:\tch4:ucx\n").is_tunable());
  EXPECT_FALSE(parse_library_version("MPICH Version:\t4.0.2\nMPICH Device:\tch3:sock\n").is_tunable());
  EXPECT_FALSE(parse_library_version("Open MPI v6.0.0").is_tunable());
  EXPECT_FALSE(parse_library_version("MPI VERSION    : CRAY MPICH version 8.1").is_tunable());
}

// As NERSC's manual, the tests of MPI.jl and the sources of Adiak and ParaStation MPI give them, in part shortened.
TEST(MpiIdentity, OthersAreNamedAndLeftToTheirLaunchers) {
  const auto [ours, theirs] = socket_pair();
  const Launcher launcher{.kind = LauncherKind::kSlurm, .has_pmix = true, .pmi_fd = ours.get()};
  const std::map<std::string, std::string> names = {
      {"MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)\nMPI BUILD INFO : Sun Feb 26 15:15 2023\n",
       "Cray MPICH 8.1.25.17"},
      {"MVAPICH2 Version      :\t2.3.6\nMVAPICH2 Device       :\tch3:mrail\n", "MVAPICH 2.3.6"},
      {"MPICH Version:\t4.1.1\nMPICH Device:\tpsp\n=== ParaStation MPI 5.9.2-1 ===\n", "ParaStation MPI 5.9.2-1"},
      {"Open MPI v3.1.0, package: IBM Spectrum MPI, ident: 10.03.01.00rtm0, repo rev: IBM_SPECTRUM_MPI_10.03.01.00",
       "Spectrum MPI 10.03.01.00rtm0"},
      {"Open MPI v10.3.1.03rtm0, package: IBM Spectrum MPI, ident: IBM Spectrum MPI", "Spectrum MPI 10.3.1.03rtm0"},
      {"Intel(R) MPI Library 2018 for Linux* OS\n", "Intel MPI 2018"},
      {"HPE HMPT 2.23  08/26/20 02:59:48-root", "unknown MPI"}};
  for (const auto& [text, name] : names) {
    const MpiIdentity mpi = parse_library_version(text);
    EXPECT_EQ(mpi.name(), name);
    EXPECT_FALSE(mpi.is_tunable()) << name;
    EXPECT_EQ(shared_protocol(launcher, mpi, {}), Protocol::kNone) << name;
  }
}

TEST(MpiIdentity, ItsLibraryIsToldFromItsBindings) {
  for (const char* file : {"libmpi.so.40", "libmpi_abi.so.1", "libmpi_gnu_123.so.12", "libmpi_cray.so.12"})
    EXPECT_TRUE(is_mpi_library(file)) << file;
  for (const char* file : {"libmpi_mpifh.so.40", "libmpi_gtl_cuda.so.0", "libmpi_ibm_mpifh.so.3", "libmpitune.so"})
    EXPECT_FALSE(is_mpi_library(file)) << file;
}

TEST(MpiIdentity, ThreadLevelsAreTranslatedForTheStandardAbiAlone) {
  EXPECT_EQ(native_thread_level(Abi::kStandard, 2), 2048);
  EXPECT_EQ(native_thread_level(Abi::kStandard, -1), -1);
  for (const Abi abi : {Abi::kMpich, Abi::kStandard}) {
    for (int level = 0; level <= kThreadMultiple; ++level)
      EXPECT_EQ(neutral_thread_level(abi, native_thread_level(abi, level)), level);
  }
}

TEST(Launcher, HpesMpiexecNamesAJobAlikeOnAllHosts) {
  const auto run_of = [](const char* rank, const char* id) {
    return detect_launcher({{"PMI_RANK", rank}, {"PMI_SIZE", "2"}, {"PALS_APID", id}}, false).run;
  };
  EXPECT_EQ(run_of("0", "a"), run_of("1", "a"));
  EXPECT_NE(run_of("0", "a"), run_of("0", "b"));
}

}  // namespace
}  // namespace mpitune
