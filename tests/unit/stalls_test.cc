#include "daemon/diagnosis/diagnosis.h"
#include "daemon/diagnosis/stack_evidence.h"
#include "daemon/diagnosis/wait_graph.h"
#include "tests/unit/simulated_job.h"
#include "tests/unit/support.h"

namespace mpitune {
namespace {

using Strands = std::vector<SimulatedJob::Strand>;

Wait receive_from(int peer, int tag = 0) {
  return {Wait::kReceive, "MPI_Irecv", 0, peer, tag, 0, 0, Wait::kStandard, true};
}
Wait send_to(int peer, int tag = 0, uint64_t bytes = 1 << 20) {
  return {Wait::kSend, "MPI_Isend", 0, peer, tag, 0, bytes, Wait::kStandard, true};
}
Wait barrier() { return {Wait::kCollective, "MPI_Barrier"}; }

Strands random_program(int ranks, std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Strands strands;
  for (int rank = 0; rank < ranks; ++rank) strands.push_back({rank});
  if (below(3) == 0) strands.push_back({below(ranks)});
  const auto add = [&](SimulatedJob::Strand& strand, const Wait& wait) {
    if (strand.calls.empty() || below(3) != 0) strand.calls.push_back({{}, below(4) == 0});
    strand.calls[below(4) == 0 ? below(static_cast<int>(strand.calls.size())) : strand.calls.size() - 1]
        .operations.push_back(wait);
  };
  for (int step = below(14); step > 0; --step) {
    auto& from = strands[below(static_cast<int>(strands.size()))];
    auto& to = strands[below(static_cast<int>(strands.size()))];
    const int tag = below(3);
    add(from, send_to(to.rank, tag, below(2) == 0 ? 8 : 1 << 20));
    add(to, receive_from(below(4) == 0 ? kAny : from.rank, below(4) == 0 ? kAny : tag));
    for (int rank = below(6) == 0 ? 0 : ranks; rank < ranks; ++rank) add(strands[rank], barrier());
  }
  for (auto& strand : strands) std::erase_if(strand.calls, [](const auto& call) { return call.operations.empty(); });
  return strands;
}

TEST(Deadlock, ARankThatIsCalledStuckNeverMovesAgain) {
  int deadlocks = 0;
  int completed = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const int ranks = 2 + static_cast<int>(random() % 4);
    SimulatedJob job(ranks, random_program(ranks, random));
    std::map<int, size_t> stuck_at;
    do {
      for (const int rank : analyse_waits(job.view()).stuck) stuck_at.emplace(rank, job.calls_done(rank));
    } while (job.step(random));
    for (const auto& [rank, done] : stuck_at)
      ASSERT_EQ(job.calls_done(rank), done) << "seed " << seed << ", rank " << rank;
    deadlocks += stuck_at.empty() ? 0 : 1;
    completed += job.view().threads.empty() ? 1 : 0;
  }
  EXPECT_GT(deadlocks, 300);
  EXPECT_GT(completed, 300);
}

// Each rank enters its one call, and no message is delivered.
JobView held_in(const std::vector<SimulatedJob::PlannedCall>& calls) {
  JobView job{.ranks = static_cast<int>(calls.size()), .limit = 10};
  for (int rank = 0; rank < job.ranks; ++rank) {
    RankView& state = job.states.emplace_back(RankView{rank, {.is_whole = true}});
    ThreadView& thread = job.threads.emplace_back(ThreadView{.rank = rank,
                                                             .host = fmt::format("host{}", rank / 8),
                                                             .waited = 10,
                                                             .waits = calls[rank].operations,
                                                             .any_will_do = calls[rank].any});
    thread.call = thread.waits.empty() ? "" : "MPI_Wait";
    state.snapshot.communicators = {{0, fmt::format("0-{}", job.ranks - 1)}};
    for (auto& wait : thread.waits) {
      if (wait.type == Wait::kCollective) state.snapshot.communicators[0].collectives = wait.number = 1;
      if (wait.type == Wait::kSend) state.traffic.push_back({wait.peer, 1, static_cast<uint64_t>(wait.tag)});
    }
    state.snapshot.pending = thread.waits;
  }
  return job;
}

std::string verdict_on(const JobView& job) {
  const Finding finding = diagnose_stall(job).finding.value();
  return finding.id + " " + format_ranges(finding.ranks);
}

TEST(Stall, TellsTheKindsApart) {
  EXPECT_EQ(verdict_on(held_in({{{receive_from(1)}}, {{receive_from(0)}}, {{barrier()}}})), "deadlock 0-1");
  EXPECT_EQ(verdict_on(held_in({{{send_to(1, 5)}}, {{receive_from(0, 6)}}})), "deadlock 0-1");
  EXPECT_EQ(verdict_on(held_in({{{send_to(1, 5)}}, {{receive_from(kAny, kAny)}}})), "transport-stall 0-1");
  EXPECT_EQ(verdict_on(held_in({{{barrier()}}, {{barrier()}}})), "transport-stall 0-1");
  EXPECT_EQ(verdict_on(held_in({{{barrier()}}, {}, {{barrier()}}})), "stall 1");
  EXPECT_EQ(verdict_on(held_in({{{receive_from(1)}}, {{receive_from(2)}}, {}, {}})), "stall 2");
}

TEST(Stall, AWayOutMeansNoDeadlock) {
  EXPECT_EQ(verdict_on(held_in({{{receive_from(kAny)}}, {{receive_from(0)}}, {}})), "stall 2");
  EXPECT_EQ(verdict_on(held_in({{{receive_from(1), receive_from(2)}, true}, {{receive_from(0)}}, {}})), "stall 2");
  EXPECT_EQ(verdict_on(held_in({{{receive_from(1), receive_from(2)}, false}, {{receive_from(0)}}, {}})),
            "deadlock 0-1");
  const JobView cycle = held_in({{{receive_from(1)}}, {{receive_from(0)}}});
  const std::vector<std::function<void(JobView&)>> doubts = {[](JobView& job) { job.states[0].snapshot.threads = 2; },
                                                             [](JobView& job) { job.states[0].snapshot.is_whole = false; },
                                                             [](JobView& job) { job.threads[0].polls = true; },
                                                             [](JobView& job) { job.threads[0].waited = 1; },
                                                             [](JobView& job) { job.states[0].traffic = {{1, 1}}; },
                                                             [](JobView& job) { job.states.pop_back(); }};
  for (const auto& doubt : doubts) {
    JobView job = cycle;
    doubt(job);
    EXPECT_FALSE(diagnose_stall(job).is_proven);
  }
}

// Each rank sends the other a message, and neither receives.
std::vector<int> stuck_in_sends(Wait::SendMode mode, const std::string& function, uint64_t bytes) {
  JobView job = held_in({{{send_to(1, 0, bytes)}}, {{send_to(0, 0, bytes)}}});
  for (auto& thread : job.threads) {
    thread.waits[0].mode = mode;
    thread.waits[0].function = function;
    job.states[thread.rank].snapshot.pending = thread.waits;
  }
  return analyse_waits(job).stuck;
}

TEST(Deadlock, TheSendModeDecidesAndNotTheFunctionsName) {
  for (const char* function : {"MPI_Isend", "MPI_Issend", "MPI_Ibsend", "MPI_Start"}) {
    EXPECT_THAT(stuck_in_sends(Wait::kSynchronous, function, 8), ElementsAre(0, 1)) << function;
    EXPECT_THAT(stuck_in_sends(Wait::kStandard, function, 8), IsEmpty()) << function;
    EXPECT_THAT(stuck_in_sends(Wait::kStandard, function, 1 << 20), ElementsAre(0, 1)) << function;
    EXPECT_THAT(stuck_in_sends(Wait::kBuffered, function, 1 << 20), IsEmpty()) << function;
  }
}

// The innermost module first.
Stack stack_through(const Strings& modules) {
  Stack stack;
  for (const auto& module : modules) stack.frames.push_back({{module}});
  return stack;
}

std::string judged_with(const Strings& modules) {
  JobView job = held_in({{{receive_from(1)}}, {{receive_from(0)}}});
  job.threads[0].stack = stack_through(modules);
  job.threads[1].stack = stack_through({"libmpi.so", "/lib/mpitune/binding.so", "app", "libc.so.6", "app"});
  std::for_each(job.threads.begin(), job.threads.end(), correct_by_stack);
  return verdict_on(job) + (diagnose_stall(job).is_confirmed ? ", confirmed" : "");
}

TEST(Stall, OnlyTheStacksConfirmADeadlock) {
  const std::string wrapper = "/lib/mpitune/binding.so";
  EXPECT_EQ(judged_with({"libc.so.6", "libmpi.so", wrapper, "app", "libc.so.6", "app"}), "deadlock 0-1, confirmed");
  EXPECT_EQ(judged_with({}), "deadlock 0-1");
  EXPECT_EQ(judged_with({"libc.so.6", "libmpi.so"}), "deadlock 0-1");
  EXPECT_EQ(judged_with({"libc.so.6", "app", "libc.so.6", "app"}), "stall 0");
  EXPECT_EQ(judged_with({"app", "libmpi.so", wrapper, "app", "libc.so.6", "app"}), "stall 0");
}

TEST(Stall, ARankThatWaitsForAFileOrAnotherJobClearsTheTransport) {
  JobView job = held_in({{{send_to(1)}}, {{receive_from(0)}}});
  EXPECT_TRUE(diagnose_stall(job).blames_transport);
  job.threads[0].waits.clear();
  job.threads[0].waits_elsewhere = true;
  EXPECT_FALSE(diagnose_stall(job).blames_transport);
  EXPECT_EQ(verdict_on(job), "stall 0");
}

TEST(Stall, CollectivesThatDifferOrAreLeftOut) {
  JobView job = held_in({{{barrier()}}, {{barrier()}}, {{barrier()}}});
  job.latest_collectives = {{{0, 0, 1, "MPI_Barrier"}, RankSet({0, 2})}, {{1, 0, 1, "MPI_Scan"}, RankSet::of(1)}};
  EXPECT_EQ(verdict_on(job), "collective-mismatch 1");
  EXPECT_TRUE(diagnose_stall(job).is_proven);
  job = held_in({{{barrier()}}, {}});
  job.states[1].snapshot.is_finalizing = true;
  EXPECT_EQ(verdict_on(job), "collective-mismatch 1");
}

TEST(Stall, AThousandRanksFitOnAScreen) {
  std::vector<SimulatedJob::PlannedCall> calls(1000, {{barrier()}});
  calls[17] = {{receive_from(900)}};
  calls[900] = {{receive_from(17)}};
  const Finding finding = diagnose_stall(held_in(calls)).finding.value();
  EXPECT_THAT(finding.ranks, ElementsAre(17, 900));
  EXPECT_LT(format_finding(finding).size(), 1200U);
}

}  // namespace
}  // namespace mpitune
