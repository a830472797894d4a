// Waits, efficiencies and advice, from journals whose truth is known.
#include "common/json.h"
#include "daemon/diagnosis/crowding.h"
#include "platform/processes.h"
#include "tests/unit/made_job.h"
#include "tests/unit/support.h"
#include "tracing/convert.h"

namespace mpitune {
namespace {

constexpr uint64_t kSecond = 1'000'000'000;

Json report_of_made(MadeJob& job) {
  const TemporaryFolder folder(testing::TempDir());
  job.write(folder.path());
  convert_folder(folder.path(), false);
  return parse_json(read_file(folder.path() + "/report.json").value_or(""));
}

Strings advice_in(const Json& report) {
  Strings ids;
  for (const Json& finding : report["findings"]) {
    if (finding.contains("saves_seconds")) ids.push_back(finding["id"]);
  }
  return ids;
}

// A run of `seconds` in which each rank works for its time, and spends the rest in 100 calls of MPI_Allreduce. Only its
// totals are kept.
MadeJob job_with_work(const std::vector<double>& work, double seconds, int ranks_on_host = INT32_MAX) {
  MadeJob job(static_cast<int>(work.size()), ranks_on_host);
  job.allreduce();
  job.allreduce();
  job.lose(0, 0, 2);
  job.now = MadeJob::kStarted + static_cast<uint64_t>(seconds * 1e9);
  for (size_t rank = 0; rank < work.size(); ++rank) {
    RankMetadata& metadata = job.ranks[rank].metadata;
    const auto in_mpi = static_cast<uint64_t>((seconds - work[rank]) * 1e9);
    metadata.sites = {{"MPI_Allreduce", {"app", 0x10}, {100, in_mpi, 1600}}};
    metadata.profile = {.first_thread_mpi_ns = in_mpi,
                        .has_waits = true,
                        .waits = {{0, WaitKind::kCollective, 1, 100, in_mpi, 1600, in_mpi / 100, 16}}};
  }
  return job;
}

TEST(Slowness, EfficienciesFollowThePopDefinitions) {
  MadeJob job = job_with_work({4, 8, 4, 4}, 10);
  const Json report = report_of_made(job);
  EXPECT_EQ(report["efficiency"], parse_json(R"({"parallel": 0.5, "load_balance": 0.625, "communication": 0.8,
                                                 "serialisation": 1.0, "transfer": 0.8})"));
  EXPECT_NEAR(report["waits"][0]["seconds"].get<double>(), 12, 1e-6);
  EXPECT_EQ(report["waits"][0]["caused_by"], Json::array({1}));
  EXPECT_THAT(advice_in(report), ElementsAre("load-imbalance"));
  EXPECT_NEAR(report["findings"].back()["saves_seconds"].get<double>(), 3, 1e-6);
}

TEST(Slowness, AHostIsSlowOnlyIfAllItsRanksAre) {
  MadeJob slow_host = job_with_work({6, 6, 9.8, 9.9, 6, 6}, 10, 2);
  const Json report = report_of_made(slow_host);
  EXPECT_THAT(advice_in(report), ElementsAre("slow-host"));
  EXPECT_EQ(report["findings"].back()["hosts"], Json::array({"node1"}));
  MadeJob heavy_rank = job_with_work({6, 6, 6, 9.9, 6, 6}, 10, 2);
  EXPECT_THAT(advice_in(report_of_made(heavy_rank)), ElementsAre("load-imbalance"));
}

TEST(Slowness, AHealthyAShortAndAHungJobGetNoAdvice) {
  MadeJob healthy = job_with_work({9.5, 9.9, 9.3}, 10);
  EXPECT_THAT(advice_in(report_of_made(healthy)), testing::IsEmpty());
  MadeJob brief = job_with_work({0.01, 0.1}, 0.1);
  EXPECT_FALSE(report_of_made(brief).contains("efficiency"));
  MadeJob hung = job_with_work({10, 1000}, 1000);
  hung.ranks[0].metadata.exit_state = ExitState::kKilled;
  hung.ranks[0].metadata.profile.under_way_ns = 990 * kSecond;
  EXPECT_FALSE(report_of_made(hung).contains("efficiency"));
}

TEST(Slowness, LargeCollectivesAcrossHostsAreWorthTuning) {
  for (const int ranks_on_host : {2, 4}) {
    MadeJob job = job_with_work({5, 5, 5, 5}, 10, ranks_on_host);
    for (MadeJob::Rank& rank : job.ranks) rank.metadata.sites[0].total.bytes = 100 << 20;
    EXPECT_EQ(advice_in(report_of_made(job)), ranks_on_host == 2 ? Strings{"collectives-untuned"} : Strings());
  }
}

TEST(Slowness, ExactWaitsAreThoseOfAnyRandomRun) {
  EXPECT_TRUE(holds([] {
    const int size = *rc::gen::inRange(2, 6);
    MadeJob job(size);
    std::map<std::string, double> expected;
    uint64_t collectives = 0;
    const auto enter = [&](int rank, uint16_t function, uint64_t number) {
      job.now += *rc::gen::inRange<uint64_t>(2000, 1000000);
      job.add(rank, function, {0, RecordKind::kEnter, 0, MadeJob::kWorld, kNoPeer, 0, 0, number});
      return job.now;
    };
    for (int round = *rc::gen::inRange(1, 8); round > 0; --round) {
      const int to = *rc::gen::inRange(1, size);
      const uint64_t posted = enter(to, MadeJob::kRecv, 0);
      job.now += 5000;
      expected["late_sender"] += static_cast<double>(job.send(0, to) - posted) / 1e9;
      job.add(to, MadeJob::kRecv, {0, RecordKind::kReceive, 0, MadeJob::kWorld, 0, 0, 8, 0});
      job.add(to, MadeJob::kRecv, {0, RecordKind::kLeave});
      ++collectives;
      std::vector<uint64_t> entered(size);
      for (int rank = 0; rank < size; ++rank) entered[rank] = enter(rank, MadeJob::kAllreduce, collectives);
      for (int rank = 0; rank < size; ++rank) {
        expected["collective"] += static_cast<double>(entered.back() - entered[rank]) / 1e9;
        job.add(rank, MadeJob::kAllreduce, {0, RecordKind::kLeave, 0, MadeJob::kWorld, kNoPeer, 0, 8, 8});
      }
    }
    const Json report = report_of_made(job);
    RC_ASSERT(report["waits"].size() == 2U);
    for (const Json& wait : report["waits"]) {
      RC_ASSERT(std::abs(wait["seconds"].get<double>() - expected[wait["kind"]]) < 1e-7);
      RC_ASSERT(wait["caused_by"] == Json::array({wait["kind"] == "collective" ? size - 1 : 0}));
    }
    double path = 0;
    for (const Json& step : report["critical_path"]) path += step["seconds"].get<double>();
    RC_ASSERT(std::abs(path - static_cast<double>(job.now - MadeJob::kStarted) / 1e9) < 1e-7);
  }));
}

TEST(Tallies, FullTablesLoseNothingThatTheyHold) {
  EventBuffer event_buffer({.is_private = true});
  std::vector<WaitTally*> found;
  for (uint64_t site = 1; site <= 3000; ++site) found.push_back(event_buffer.find_wait(site, 7, 1));
  EXPECT_EQ(std::ranges::count(found, nullptr), 3000 - 2048);
  for (uint64_t site = 1; site <= 3000; ++site) ASSERT_EQ(event_buffer.find_wait(site, 7, 1), found[site - 1]);
  auto& files = event_buffer.rank_tallies().files;
  for (int file = 0; file < 100; ++file) files.named(std::string(300, 'x') + std::to_string(file)).accesses.add(1);
  EXPECT_EQ(files.used().back().name.get(), "(others)");
  EXPECT_EQ(files.used().back().accesses.get(), 100U - 63);
  EXPECT_EQ(&files.named(std::string(300, 'x') + "5"), &files.used()[5]);
}

TEST(Crowding, CountsOnlyBusyThreadsThatLackACpu) {
  const CpuSet one = 0b1;
  const CpuSet host = 0b1111;
  const auto remedy = [&](const ThreadLoads& loads) {
    return explain_crowding(loads, host, LauncherKind::kSlurm).value_or(Finding()).remedy;
  };
  EXPECT_EQ(remedy({{0, one, 0.5, 0.5}, {0, one, 0.5, 0.5}}), "srun --cpus-per-task=2");
  EXPECT_EQ(remedy({{0, one, 0.9, 0.1}, {0, one, 0.1, 0.1}}), "") << "a thread that mostly sleeps";
  EXPECT_EQ(remedy({{0, one, 0.5, 0.5}, {0, one, 0.5, 0.5, 1}}), "") << "a thread that waits in MPI";
  EXPECT_EQ(remedy({{0, one, 0.5, 0.5}, {1, one, 0.5, 0.5}}), "") << "ranks, not threads";
  EXPECT_EQ(remedy({{0, host, 0.5, 0.5}, {0, host, 0.5, 0.5}}), "") << "another job's load";
  ThreadLoads everywhere;
  for (int thread = 0; thread < 8; ++thread) everywhere.push_back({thread / 4, host, 0.5, 0.5});
  EXPECT_THAT(remedy(everywhere), HasSubstr("OMP_NUM_THREADS=2"));
  EXPECT_TRUE(job_fills(host, everywhere));
  EXPECT_FALSE(job_fills(one, {{0, one, 0.5, 0.5}}));
}

TEST(ProgramName, IsTheScriptOfAPythonJob) {
  EXPECT_EQ(program_name("python3", {"python3", "-W", "ignore", "-u", "src/model.py", "in.dat"}), "model.py");
  EXPECT_EQ(program_name("python3", {"python3", "-m", "mpi4py.futures", "model.py"}), "model.py");
  EXPECT_EQ(program_name("python3", {"python3", "-m", "pytest", "tests"}), "pytest");
  EXPECT_EQ(program_name("python3", {"python3", "-c", "import mpi4py"}), "python3");
  EXPECT_EQ(program_name("lmp", {"lmp", "in.lj"}), "lmp");
}

}  // namespace
}  // namespace mpitune
