// The real front, binding, lifecycle and daemon, against a fake MPI. The test process itself never starts MPI.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "common/environment.h"
#include "pmpi/binding/services/window_verdict.h"
#include "pmpi/binding/workarounds/empty_windows.h"
#include "tests/binding/fake_mpich.h"

namespace mpitune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
namespace fs = std::filesystem;

std::string text_in(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

class Binding : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "mpitune-binding-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
  }
  void TearDown() override { fs::remove_all(folder_); }

  // Runs `program` as a job of one rank, in a process of its own. An expectation that fails there fails the test.
  void run(const std::function<void()>& program, const Variables& settings = {}) {
    std::fflush(nullptr);
    const pid_t rank = fork();
    if (rank == 0) become_rank(program, settings);
    int status = -1;
    ASSERT_EQ(waitpid(rank, &status, 0), rank);
    EXPECT_EQ(status, 0) << printed();
  }
  // The same, between MPI_Init and MPI_Finalize.
  void run_in_mpi(const std::function<void()>& program, const Variables& settings = {}) {
    run(
        [&] {
          ASSERT_EQ(MPI_Init(nullptr, nullptr), MPI_SUCCESS);
          fake_mpich().calls.clear();
          program();
          EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
        },
        settings);
  }

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  [[nodiscard]] bool has_output() const { return fs::exists(folder_ / "out"); }
  [[nodiscard]] std::string printed() const { return text_in(folder_ / "stderr"); }
  [[nodiscard]] nlohmann::json report() const { return nlohmann::json::parse(text_in(folder_ / "out/report.json")); }
  [[nodiscard]] int total(const char* function, const char* what) const {
    return report().at("functions").at(function).at(what);
  }
  // Each as "id: message".
  [[nodiscard]] Strings findings() const {
    Strings lines;
    const nlohmann::json reported = report().at("findings");
    for (const auto& finding : reported)
      lines.push_back(finding.at("id").get<std::string>() + ": " + finding.at("message").get<std::string>());
    return lines;
  }

 private:
  // It ends with exit, in which mpitune waits for the report.
  [[noreturn]] void become_rank(const std::function<void()>& program, Variables settings) const {
    alarm(45);
    if (std::freopen((folder_ / "stderr").c_str(), "a", stderr) == nullptr) _exit(2);
    clearenv();  // the tests may themselves run under a launcher, or with settings of the user's
    settings.insert({{"HOME", folder_}, {"MPITUNE_DIR", folder_ / "out"}, {"MPITUNE_TUNE", "off"}});
    for (const auto& [name, value] : settings) setenv(name.c_str(), value.c_str(), 1);
    program();
    std::exit(HasFailure() ? 1 : 0);
  }

  fs::path folder_;
};

void send_to_self(int count) {
  std::array<int, 8> values{};
  EXPECT_EQ(MPI_Send(values.data(), count, MPI_INT, 0, 1, MPI_COMM_WORLD), MPI_SUCCESS);
  EXPECT_EQ(MPI_Recv(values.data(), 8, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_SUCCESS);
}

void send_with_a_negative_count() {
  const int value = 0;
  EXPECT_EQ(MPI_Send(&value, -1, MPI_INT, 0, 1, MPI_COMM_WORLD), MPI_ERR_COUNT);
  EXPECT_EQ(fake_mpich().calls.back(), LoggedCall::of("MPI_Send", &value, -1, MPI_INT, 0, 1, MPI_COMM_WORLD));
}

TEST_F(Binding, ForwardsArgumentsAndResultsUnchanged) {
  run_in_mpi([] {
    const double sent = 2.5;
    double received = 0;
    MPI_Status status{};
    EXPECT_EQ(MPI_Send(&sent, 1, MPI_DOUBLE, 0, 7, MPI_COMM_WORLD), MPI_SUCCESS);
    EXPECT_EQ(MPI_Recv(&received, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status), MPI_SUCCESS);
    EXPECT_EQ(std::pair(received, status.MPI_TAG), std::pair(sent, 7));
    fake_mpich().errors["MPI_Allgather"] = MPI_ERR_INTERN;
    EXPECT_EQ(MPI_Allgather(&sent, 1, MPI_DOUBLE, &received, 1, MPI_DOUBLE, MPI_COMM_SELF), MPI_ERR_INTERN);
    EXPECT_THAT(
        fake_mpich().calls,
        ElementsAre(
            LoggedCall::of("MPI_Send", &sent, 1, MPI_DOUBLE, 0, 7, MPI_COMM_WORLD),
            LoggedCall::of("MPI_Recv", &received, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status),
            LoggedCall::of("MPI_Allgather", &sent, 1, MPI_DOUBLE, &received, 1, MPI_DOUBLE, MPI_COMM_SELF)));
  });
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_EQ(report().at("job").at("outcome"), "completed");
}

TEST_F(Binding, AsksTheMpiAboutAHandleOnlyOnce) {
  run_in_mpi([] {
    send_to_self(1);
    const int queries = fake_mpich().queries;
    send_to_self(2);
    EXPECT_GT(queries, 0);
    EXPECT_EQ(fake_mpich().queries, queries);
  });
}

TEST_F(Binding, AWrongArgumentGivesOneFindingAndIsForwardedEachTime) {
  run_in_mpi([] {
    for (int round = 0; round < 3; ++round) send_with_a_negative_count();
    EXPECT_EQ(fake_mpich().calls.size(), 3U);
  });
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("invalid-argument: MPI_Send on rank 0: count is -1")));
  EXPECT_THAT(printed(), HasSubstr("warning[invalid-argument]"));
  EXPECT_EQ(printed().find("[invalid-argument]"), printed().rfind("[invalid-argument]"));
}

TEST_F(Binding, WithChecksOffAWrongArgumentIsOnlyCounted) {
  run_in_mpi(send_with_a_negative_count, {{"MPITUNE_CHECK", "off"}});
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_EQ(total("MPI_Send", "calls"), 1);
}

TEST_F(Binding, AMismatchWithinACollectiveNamesBothCountsAndTypes) {
  run_in_mpi([] {
    const double sent = 0;
    std::array<int, 3> received{};
    EXPECT_EQ(MPI_Allgather(&sent, 1, MPI_DOUBLE, received.data(), 3, MPI_INT, MPI_COMM_WORLD), MPI_SUCCESS);
  });
  EXPECT_THAT(findings(),
              ElementsAre(HasSubstr(
                  "recvcount × recvtype (3 × MPI_INT) does not match sendcount × sendtype (1 × MPI_DOUBLE)")));
}

TEST_F(Binding, TheReportCountsCallsAndBytes) {
  run_in_mpi([] {
    for (const int count : {1, 2, 5}) send_to_self(count);
    MPI_Barrier(MPI_COMM_WORLD);
  });
  EXPECT_EQ(total("MPI_Send", "calls"), 3);
  EXPECT_EQ(total("MPI_Send", "bytes"), 32);
  EXPECT_EQ(total("MPI_Recv", "bytes"), 32);  // what arrived, although the program ignored the status
  for (const char* function : {"MPI_Init", "MPI_Barrier", "MPI_Finalize"}) EXPECT_EQ(total(function, "calls"), 1);
}

TEST_F(Binding, PcontrolPausesTheTotalsButNotTheChecks) {
  run_in_mpi([] {
    send_to_self(1);
    MPI_Pcontrol(0);
    EXPECT_EQ(fake_mpich().calls.back(), LoggedCall::of("MPI_Pcontrol", 0));
    send_to_self(2);
    send_with_a_negative_count();
    MPI_Pcontrol(1);
    send_to_self(4);
  });
  EXPECT_EQ(total("MPI_Send", "calls"), 2);
  EXPECT_EQ(total("MPI_Send", "bytes"), 20);
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("count is -1")));
}

TEST_F(Binding, AWindowThatIsNotFreedIsNamed) {
  run_in_mpi([] {
    int memory = 0;
    MPI_Win window = MPI_WIN_NULL;
    for (int made = 0; made < 2; ++made) {
      if (made != 0) MPI_Win_free(&window);
      EXPECT_EQ(MPI_Win_create(&memory, sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window), MPI_SUCCESS);
    }
  });
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("left-open: MPI_Finalize on rank 0: 1 window is still open")));
}

TEST_F(Binding, WithoutAVerdictAnEmptyWindowIsLeftToTheMpi) {
  run_in_mpi([] {
    fake_mpich().refuses_empty_windows = true;
    MPI_Win window = MPI_WIN_NULL;
    EXPECT_EQ(MPI_Win_create(nullptr, 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window), MPI_ERR_OTHER);
    EXPECT_THAT(fake_mpich().calls,
                ElementsAre(LoggedCall::of("MPI_Win_create", 0, 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window)));
  });
  EXPECT_THAT(findings(), IsEmpty());
}

using RankLifecycle = Binding;

TEST_F(RankLifecycle, AFailedInitReachesTheProgramAndTheReport) {
  run([] {
    fake_mpich().errors["MPI_Init"] = MPI_ERR_INTERN;
    EXPECT_EQ(MPI_Init(nullptr, nullptr), MPI_ERR_INTERN);
    EXPECT_EQ(fake_mpich().calls.size(), 1U);
  });
  EXPECT_EQ(report().at("job").at("outcome"), "aborted");
}

TEST_F(RankLifecycle, ModeOffPassesEverythingThroughInSilence) {
  run_in_mpi(
      [] {
        send_with_a_negative_count();
        EXPECT_EQ(fake_mpich().queries, 0);
      },
      {{"MPITUNE_MODE", "off"}});
  EXPECT_EQ(printed(), "");
  EXPECT_FALSE(has_output());
}

TEST_F(RankLifecycle, AnUnknownMpiIsPassedThroughWithANote) {
  run([] {
    fake_mpich().version = "Another MPI 1.0";
    EXPECT_EQ(MPI_Init(nullptr, nullptr), MPI_SUCCESS);
    send_with_a_negative_count();
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
    EXPECT_EQ(fake_mpich().queries, 0);
  });
  EXPECT_THAT(printed(), HasSubstr("note[feature-off]"));
  EXPECT_THAT(printed(), Not(HasSubstr("invalid-argument")));
  EXPECT_FALSE(has_output());
}

TEST_F(RankLifecycle, CallsBeforeInitAndAfterFinalizeAreNamedAndForwarded) {
  run([] {
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQ(MPI_Init(nullptr, nullptr), MPI_SUCCESS);
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_SELF);
    EXPECT_THAT(fake_mpich().calls,
                ElementsAre(LoggedCall::of("MPI_Barrier", MPI_COMM_WORLD), LoggedCall::of("MPI_Init", 0, 0),
                            LoggedCall::of("MPI_Finalize"), LoggedCall::of("MPI_Barrier", MPI_COMM_SELF)));
  });
  EXPECT_THAT(findings(), testing::Contains(HasSubstr("MPI_Barrier on rank 0: it is called before MPI_Init")));
  EXPECT_THAT(printed(), HasSubstr("it is called after MPI_Finalize"));
}

TEST_F(RankLifecycle, ASecondInitIsNamedAndForwarded) {
  run_in_mpi([] {
    fake_mpich().errors["MPI_Init"] = MPI_ERR_OTHER;
    EXPECT_EQ(MPI_Init(nullptr, nullptr), MPI_ERR_OTHER);
  });
  EXPECT_THAT(findings(), ElementsAre(HasSubstr("MPI is already initialized")));
}

TEST_F(RankLifecycle, AnExitWithoutFinalizeIsNamed) {
  run([] { EXPECT_EQ(MPI_Init(nullptr, nullptr), MPI_SUCCESS); });
  EXPECT_THAT(printed(), HasSubstr("rank 0 exits without finalizing MPI"));
}

void exec_stand_in_rank() {
  execl(STAND_IN_RANK, STAND_IN_RANK, nullptr);
  FAIL() << "cannot run " STAND_IN_RANK;
}

TEST_F(RankLifecycle, APreloadedLibraryWritesAReport) {
  run(exec_stand_in_rank, {{"LD_PRELOAD", FRONT}});
  EXPECT_EQ(report().at("job").at("outcome"), "completed");
  EXPECT_EQ(report().at("job").at("mpi"), "MPICH 4.0.2");
}

TEST_F(RankLifecycle, WithoutItsDaemonTheJobRunsAndSaysSoOnce) {
  const fs::path libraries = folder() / "prefix/lib";
  fs::create_directories(libraries / "mpitune");
  fs::copy_file(FRONT, libraries / "libmpitune.so");
  fs::copy_file(BINDING, libraries / "mpitune/binding-mpich.so");
  run(exec_stand_in_rank, {{"LD_PRELOAD", libraries / "libmpitune.so"}});
  EXPECT_THAT(printed(), HasSubstr("note[feature-off]: recording"));
  EXPECT_EQ(printed().find("[feature-off]"), printed().rfind("[feature-off]"));
  EXPECT_FALSE(fs::exists(folder() / "out/report.json"));
}

// The workaround alone, with the verdict below. Its calls go straight to the fake.
class EmptyWindows : public testing::Test {
 protected:
  void SetUp() override { fake_mpich().refuses_empty_windows = true; }
  void TearDown() override { fake_mpich().refuses_empty_windows = false; }

  static MPI_Win create(void* base, MPI_Aint size) {
    MPI_Win handle = MPI_WIN_NULL;
    std::array words = {word_of(base),          word_of(size),           Word{1},
                        word_of(MPI_INFO_NULL), word_of(MPI_COMM_WORLD), word_of(&handle)};
    const Arguments arguments{&kFunctions[id::MPI_Win_create], words.data(), nullptr,
                              reinterpret_cast<void*>(PMPI_Win_create)};
    const auto window = std::make_shared<Window>();
    window->communicator = std::make_shared<Communicator>();
    window->communicator->membership = std::make_shared<Membership>();
    work_round_window_faults(arguments, *window, extent_argument(arguments));
    EXPECT_EQ(arguments.forward(), MPI_SUCCESS);
    EXPECT_EQ(arguments.get<void*>(Kind::kBase) == base, size != 0);
    Windows::put(word_of(handle), {.object = window});
    return handle;
  }
  // What the program sees of an attribute for which the MPI has returned `value`.
  static void* attribute(MPI_Win handle, int key, void* value) {
    std::array words = {word_of(handle), word_of(key), word_of(&value)};
    hide_window_padding({&kFunctions[id::MPI_Win_get_attr], words.data()});
    return value;
  }
};

TEST_F(EmptyWindows, ArePaddedWithoutTheProgramSeeingIt) {
  int memory = 0;
  MPI_Aint padded_size = 1;
  const MPI_Win window = create(&memory, 0);
  EXPECT_EQ(attribute(window, MPI_WIN_BASE, nullptr), &memory);
  EXPECT_EQ(*static_cast<MPI_Aint*>(attribute(window, MPI_WIN_SIZE, &padded_size)), 0);
}

TEST_F(EmptyWindows, OthersAreLeftAlone) {
  int memory = 0;
  MPI_Aint size = sizeof memory;
  EXPECT_EQ(attribute(create(&memory, size), MPI_WIN_SIZE, &size), &size);
}

}  // namespace

bool window_verdict::pads_empty_windows() { return true; }
// This verdict has no findings.
void window_verdict::announce_findings(bool /*is_empty*/, bool /*speaks*/, const std::vector<int>& /*members*/) {}

}  // namespace mpitune
