// The trace and the report of generated journals, as the check and otf2-print see them.
#include "tracing/convert.h"

#include <random>

#include "common/error.h"
#include "common/json.h"
#include "platform/inspect/hwloc_topology.h"
#include "tests/unit/made_job.h"
#include "tests/unit/support.h"
#include "tracing/check/check.h"

namespace mpitune {
namespace {

using testing::ContainsRegex;

class Converted {
 public:
  explicit Converted(MadeJob& job, Findings (*examine)(const Job&) = nullptr) {
    job.write(folder_.path());
    conversion = convert_folder(folder_.path(), false, examine);
    check = check_trace(folder_.path() + "/traces.otf2");
  }

  [[nodiscard]] std::string defects() const { return check.counts.empty() ? "" : format_check(check, ""); }
  [[nodiscard]] Json report() const { return parse_json(read_file(folder_.path() + "/report.json").value_or("")); }
  [[nodiscard]] std::string printed() const {
    EXPECT_EQ(std::system(fmt::format("cd {} && otf2-print -A -Werror traces.otf2 >printed", folder_.path()).c_str()),
              0);
    return read_file(folder_.path() + "/printed").value_or("");
  }
  // The kinds of one location's events, without Enter and Leave.
  [[nodiscard]] std::string events_of(const std::string& location) const {
    const std::string text = printed();
    Strings kinds;
    for (const auto& line : split(text.substr(text.find("=== Events")), "\n")) {
      const Strings words = split(line, " ");
      if (words.size() > 2 && words[1] == location && !has(Strings{"ENTER", "LEAVE", "PARAMETER_STRING"}, words[0]))
        kinds.push_back(words[0]);
    }
    return join(kinds, " ");
  }

  Conversion conversion;
  TraceCheck check;

 private:
  TemporaryFolder folder_{"/tmp"};
};

TEST(Converter, WritesRequestsAndDeclaresWhatStaysOpen) {
  MadeJob job(2);
  job.post(0, 1);
  job.post(0, 2);
  job.post(0, 3, kAny, 7);
  job.call(0, MadeJob::kIsendrecv, {{0, RecordKind::kReceivePosted, 0, MadeJob::kWorld, 1, 4, 0, 4}});
  job.call(0, MadeJob::kSend, {{0, RecordKind::kSend, 0, MadeJob::kWorld, 1, 0, 8}}, {.tag = 1});
  job.send(0, 1, 9, 8, 5);
  job.send(1, 0);
  job.send(1, 0, 4, 16);
  job.ranks[0].event_buffer = 3;
  job.receive(0, 1, 0, 8, 1);
  job.receive(0, 1, 4, 1000, 4);
  job.call(0, MadeJob::kWait,
           {{.kind = RecordKind::kCancelled, .second = 2},
            {.kind = RecordKind::kSendDone, .second = 5},
            {.kind = RecordKind::kSendDone, .second = 99}});
  const Converted trace(job);
  EXPECT_EQ(trace.defects(), "");
  EXPECT_EQ(trace.events_of("0"), "MPI_IRECV_REQUEST MPI_IRECV_REQUEST MPI_IRECV_REQUEST MPI_IRECV_REQUEST MPI_ISEND");
  EXPECT_EQ(trace.events_of("4294967296"), "MPI_IRECV MPI_IRECV MPI_REQUEST_CANCELLED MPI_ISEND_COMPLETE");
  const DeclaredGaps& declared = trace.check.declared;
  EXPECT_EQ(std::tie(declared.unmatched_sends, declared.open_requests, declared.partial), std::tuple(1U, 1U, false));
}

TEST(Converter, WritesCommunicatorsAndTheirCollectives) {
  MadeJob job(3);
  for (int rank = 0; rank < 3; ++rank) {
    const char* own = rank < 2 ? "1,0" : "2";
    job.ranks[rank].communicators.push_back({rank, 2, 5, "half", own, "", MadeJob::kWorldId});
    job.ranks[rank].communicators.push_back({rank, 3, 6, "bridge", own, rank < 2 ? "2" : "1,0"});
    job.call(rank, MadeJob::kCommSplit, {{0, RecordKind::kCommunicatorMade, 0, 2}}, {},
             {.communicator = MadeJob::kWorld});
    job.call(rank, MadeJob::kBcast, {}, {.communicator = 3}, {.peer = std::array{kRootHere, kNoPeer, 1}.at(rank)});
    job.call(rank, MadeJob::kIgatherv, {{0, RecordKind::kCollectiveBegun, 0, 2, 0, 0, 4, 7}});
    job.call(rank, MadeJob::kWait, {{0, RecordKind::kCollectiveDone, MadeJob::kIgatherv, 2, 0, 0, 12, 7}});
    job.call(rank, MadeJob::kCommFree, {{0, RecordKind::kCommunicatorFreed, 0, 2}});
  }
  const Converted trace(job);
  EXPECT_EQ(trace.defects(), "");
  EXPECT_EQ(trace.events_of("1"),
            "MPI_COLLECTIVE_BEGIN COMM_CREATE MPI_COLLECTIVE_END MPI_COLLECTIVE_BEGIN MPI_COLLECTIVE_END "
            "NON_BLOCKING_COLLECTIVE_REQUEST NON_BLOCKING_COLLECTIVE_COMPLETE MPI_COLLECTIVE_BEGIN COMM_DESTROY "
            "MPI_COLLECTIVE_END");
  EXPECT_THAT(trace.printed(), testing::AllOf(ContainsRegex("\nCOMM [^\n]*\"half\"[^\n]*Parent: \"MPI_COMM_WORLD\""),
                                              ContainsRegex("\nINTER_COMM [^\n]*\"bridge\""),
                                              ContainsRegex("GATHERV[^\n]*Sent: 4, Received: 12")));
}

TEST(Converter, CreatesAndDestroysCommunicatorsOnlyInsideCollectives) {
  for (const bool is_creation_lost : {false, true}) {
    MadeJob job(2);
    for (int rank = 0; rank < 2; ++rank) {
      job.ranks[rank].communicators.push_back({rank, 2, 5, "copy", "0-1", "", MadeJob::kWorldId});
      job.call(rank, MadeJob::kCommIdup, {{0, RecordKind::kCommunicatorMade, 0, 2}}, {},
               {.communicator = MadeJob::kWorld});
    }
    job.call(0, MadeJob::kCommFree, {{0, RecordKind::kCommunicatorFreed, 0, 2}});
    if (is_creation_lost) job.lose(0, 0, 3);
    const Converted trace(job);
    EXPECT_EQ(trace.defects(), "");
    EXPECT_FALSE(trace.check.declared.bare_communicator_records);
    EXPECT_EQ(trace.events_of("0"),
              is_creation_lost ? "MPI_COLLECTIVE_BEGIN COMM_DESTROY MPI_COLLECTIVE_END"
                               : "NON_BLOCKING_COLLECTIVE_REQUEST COMM_CREATE NON_BLOCKING_COLLECTIVE_COMPLETE");
  }
}

TEST(Converter, KeepsPersistentCollectivesApartWhateverTheOrderOfTheirStarts) {
  MadeJob job(2);
  const auto on = [](RecordKind kind, bool broadcasts) {
    const uint16_t function = broadcasts ? MadeJob::kBcastInit : MadeJob::kAllreduceInit;
    return Record{0, kind, function, MadeJob::kWorld, 1, 0, broadcasts ? 4U : 16U, broadcasts ? 7U : 8U};
  };
  for (int rank = 0; rank < 2; ++rank) {
    job.call(rank, MadeJob::kStartall,
             {on(RecordKind::kCollectiveBegun, rank == 0), on(RecordKind::kCollectiveBegun, rank != 0)});
    job.call(rank, MadeJob::kWait, {on(RecordKind::kCollectiveDone, true), on(RecordKind::kCollectiveDone, false)});
  }
  const Converted trace(job);
  EXPECT_EQ(trace.defects(), "");
  EXPECT_THAT(trace.printed(),
              testing::AllOf(ContainsRegex("COMPLETE +1 [^\n]*BCAST[^\n]*Sent: 4, Received: 4"),
                             ContainsRegex("COMPLETE +1 [^\n]*ALLREDUCE[^\n]*Sent: 16, Received: 16")));
}

TEST(Converter, CompletesEachAccessOnceWhereItsEpochEnds) {
  MadeJob job(2);
  const auto on_window = [&](int rank, MadeJob::Function function, RecordKind kind, int peer = kAny,
                             uint64_t second = 0) {
    job.call(rank, function, {{0, kind, 0, MadeJob::kWorld, peer, 3, 8, second}});
  };
  job.ranks[0].communicators.push_back({0, 2, 9, "a group", "1"});
  for (const int rank : {0, 1}) on_window(rank, MadeJob::kWinAllocate, RecordKind::kWindowMade);
  on_window(0, MadeJob::kPut, RecordKind::kAccess, 1);
  for (const int rank : {0, 1}) on_window(rank, MadeJob::kFence, RecordKind::kWindowSync);
  on_window(0, MadeJob::kLock, RecordKind::kWindowSync, 1);
  on_window(0, MadeJob::kRget, RecordKind::kAccess, 1, 4);
  on_window(0, MadeJob::kFetch, RecordKind::kAccess, 1);
  on_window(0, MadeJob::kWait, RecordKind::kAccessDone, 1, 4);
  on_window(0, MadeJob::kUnlock, RecordKind::kWindowSync, 1);
  on_window(0, MadeJob::kStart, RecordKind::kWindowSync, kAny, 2);
  on_window(0, MadeJob::kPut, RecordKind::kAccess, 1);
  on_window(0, MadeJob::kComplete, RecordKind::kWindowSync, kAny, 2);
  for (const int rank : {0, 1}) on_window(rank, MadeJob::kWinFree, RecordKind::kWindowFreed);
  const Converted trace(job);
  EXPECT_EQ(trace.defects(), "");
  EXPECT_EQ(
      trace.events_of("0"),
      "RMA_COLLECTIVE_BEGIN RMA_WIN_CREATE RMA_COLLECTIVE_END RMA_PUT RMA_COLLECTIVE_BEGIN RMA_OP_COMPLETE_BLOCKING "
      "RMA_COLLECTIVE_END RMA_REQUEST_LOCK RMA_GET RMA_ATOMIC RMA_OP_COMPLETE_NON_BLOCKING RMA_OP_COMPLETE_BLOCKING "
      "RMA_RELEASE_LOCK RMA_GROUP_SYNC RMA_PUT RMA_OP_COMPLETE_BLOCKING RMA_GROUP_SYNC RMA_COLLECTIVE_BEGIN "
      "RMA_WIN_DESTROY RMA_COLLECTIVE_END");
}

TEST(Converter, ShowsCountersPollsPausesBindingsAndWhatWasExamined) {
  MadeJob job(2);
  job.hosts[0].cpu_tree = load_cpu_tree("pack:2 core:2 pu:1");
  job.ranks[0].metadata.cpus = "3";
  job.ranks[0].metadata.counters = {"PAPI_TOT_CYC"};
  job.ranks[0].metadata.peer_transports = {{"ob1/vader", "1"}};
  job.add(0, 0, {0, RecordKind::kCounters, 0, 0, 0, 0, 1234});
  job.send(0, 1);
  job.add(0, MadeJob::kIprobe, {.kind = RecordKind::kPolls, .first = 500});
  job.pause(0, true);
  job.pause(0, false);
  job.add(1, MadeJob::kWait, {});
  job.call(1, MadeJob::kBcast);
  const Converted trace(job,
                        [](const Job& /*job*/) { return Findings{{.id = "late", .message = "seen", .ranks = {1}}}; });
  EXPECT_EQ(trace.defects(), "");
  EXPECT_EQ(trace.events_of("0"), "METRIC MPI_SEND PARAMETER_UINT64 MEASUREMENT_ON_OFF MEASUREMENT_ON_OFF");
  EXPECT_THAT(trace.printed(),
              testing::AllOf(ContainsRegex("\"MPI Rank 0\"[^\n]*Parent: \"core::core 3\""), HasSubstr("1: ob1/vader"),
                             ContainsRegex("PAPI_TOT_CYC[^\n]*1234"), HasSubstr("warning[late]: seen"),
                             ContainsRegex("\"MPI_Waitall\"[^\n]*\n *ADDITIONAL ATTRIBUTES: .\"unfinished\"")));
  EXPECT_EQ(trace.report()["findings"][0]["id"], trace.conversion.examined.at(0).id);
}

TEST(Converter, NoReceiveComesBeforeItsSendWithCoarseOrWanderingClocks) {
  MadeJob job(4, 2);
  job.hosts[0].clock = [](uint64_t time) { return time / 100'000 * 100'000; };
  job.hosts[1].clock = [](uint64_t time) {
    return time + std::abs(static_cast<int64_t>(time % 4'000'000) - 2'000'000) / 20;
  };
  std::mt19937 random(3);
  for (int i = 0; i < 2000; ++i) {
    const int from = static_cast<int>(random() % 4);
    const int to = static_cast<int>(random() % 4);
    job.ranks[to].event_buffer = to < 2 ? 0 : from;
    job.send(from, to, i);
    job.receive(to, from, i);
  }
  const Converted trace(job);
  EXPECT_EQ(trace.defects(), "");
  EXPECT_EQ(trace.check.messages, 2000);
}

TEST(Converter, TakesAFindingOfALauncherThatStartedNoRank) {
  MadeJob job(1);
  job.ranks[0].metadata = {.ranks = 4, .findings = {{5, {.id = "launcher-hang"}}}, .exit_state = ExitState::kHung};
  const Converted trace(job);
  EXPECT_EQ(trace.defects(), "");
  EXPECT_THAT(trace.printed(), HasSubstr("[launcher-hang]"));
  EXPECT_EQ(trace.report()["findings"].size(), 1);
}

TEST(Converter, TheReportSumsTheRanksAndGroupsThemInItsTimeline) {
  MadeJob job(130, 65);
  for (auto& rank : job.ranks) {
    RankMetadata& metadata = rank.metadata;
    metadata.transport = transport_named("shm", "tcp");
    metadata.totals = {{"MPI_Init", {1, MadeJob::kStarted - 1}}, {"MPI_Send", {2, 250'000'000, 16}}};
    metadata.sites = {{"MPI_Send", {"/absent/app", 0x20}, metadata.totals["MPI_Send"]}};
    metadata.sizes = {0, 0, 0, 0, 2};
  }
  job.step = 100'000'000;
  job.send(0, 1);
  job.send(0, 129, 0, 24);
  job.now = 2 * MadeJob::kStarted;
  Json report = Converted(job).report();
  EXPECT_EQ(report["functions"]["MPI_Send"], parse_json(R"({"calls": 260, "seconds": 32.5, "bytes": 2080})"));
  EXPECT_EQ(report["call_sites"][0]["place"], "app+0x20");
  EXPECT_EQ(report["message_sizes"], parse_json(R"([{"up_to": 15, "messages": 260}])"));
  EXPECT_EQ(
      report["ranks"][129],
      parse_json(
          R"({"rank": 129, "host": "node1", "cpus": "", "fate": "finalized", "seconds": 1, "mpi_seconds": 0.25})"));
  EXPECT_EQ(report["traffic"]["transports"], Json({"shm", "tcp"}));
  EXPECT_EQ(report["traffic"]["pairs"], parse_json("[[0,1,1,8,0],[0,129,1,24,1]]"));
  Json& rows = report["timeline"]["rows"];
  EXPECT_EQ(Json({rows.size(), rows[0]["ranks"], rows[43]["ranks"]}), Json({44, "0-2", "129"}));
  EXPECT_EQ(Json({rows[0]["start_up"][50], rows[0]["point_to_point"][115], rows[0]["point_to_point"][190]}),
            Json({1, 0.333, 0}));
}

Record hostile_record(std::mt19937_64& random, uint64_t& time) {
  const auto number = [&](uint64_t usual) {
    return random() % 40 == 0 ? random() >> (random() % 64) : random() % usual;
  };
  time += random() % 50;
  const auto kind = static_cast<RecordKind>(random() % 3 == 0 ? 1 + random() % 2 : number(22));
  const uint64_t functions = MadeJob::functions().size();
  return {random() % 200 == 0 ? number(1) : time,
          kind,
          static_cast<uint16_t>(random() % 2 == 0 ? 0 : number(functions)),
          static_cast<uint32_t>(number(4)),
          static_cast<int32_t>(number(5) - 2),
          static_cast<int32_t>(number(2)),
          number(2),
          number(4)};
}

void exchange_one(MadeJob& job, std::mt19937_64& random) {
  const auto [from, to, tag] = std::array{random() % 3, random() % 3, random() % 2};
  const uint64_t request = random() % 4;
  if (request != 0) job.post(static_cast<int>(to), request);
  job.send(static_cast<int>(from), static_cast<int>(to), static_cast<int>(tag), tag, random() % 2 * 5);
  job.receive(static_cast<int>(to), static_cast<int>(from), static_cast<int>(tag), tag, request);
}

void spoil_metadata(MadeJob::Rank& rank, std::mt19937_64& random) {
  const Strings ranges = {"0-2", "2,0", "1", "0,0", "0-9", "", "x", "-1", "0-4000000000"};
  const auto some_ranks = [&] { return ranges[random() % ranges.size()]; };
  const auto some_time = [&] { return random() >> (3 + random() % 61); };
  for (uint32_t number = 2; number < 4; ++number)
    rank.communicators.push_back({rank.metadata.rank, number, 1 + random() % 3, "", some_ranks(),
                                  random() % 3 == 0 ? some_ranks() : "", random() % 4});
  rank.metadata.exit_state = ExitState::kKilled;
  rank.metadata.cpus = some_ranks();
  rank.metadata.peer_transports["t"] = some_ranks();
  rank.metadata.counters.resize(random() % 4, "c");
  rank.metadata.tuning =
      Strings{"{", "7", std::string(5000, '[') + std::string(5000, ']'), R"({"settings_by_rank": 1})"}[random() % 4];
  rank.metadata.settings["RANK"] = some_ranks();
  rank.metadata.findings.push_back(
      {some_time(), {.id = "x", .message = std::string(random() % 8 == 0 ? 300'000 : 1, 'm')}});
  for (uint64_t spans = random() % 3; spans > 0; --spans)
    rank.metadata.spans.push_back({"s", some_time(), some_time()});
}

// The checksums are right, so all of this reaches the converter.
TEST(Converter, MakesASoundTraceOfAnyNonsense) {
  const int64_t seeds = parse_integer(value_of(current_environment(), "TEST_SEEDS")).value_or(40);
  uint64_t messages = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    std::mt19937_64 random(seed);
    MadeJob job(3, 1 + seed % 3);
    for (auto& host : job.hosts) {
      if (random() % 4 == 0) host.wall_offset = static_cast<int64_t>(random());
      host.cpu_tree = {{CpuLevel::kCore, 0, static_cast<int>(random() % 4) - 2, "0-2"}, {CpuLevel::kNuma, 0, 0, "y"}};
    }
    for (int i = 0; i < 200; ++i) exchange_one(job, random);
    for (auto& rank : job.ranks) {
      spoil_metadata(rank, random);
      for (Record& record : rank.records()) {
        if (uint64_t time = record.time; random() % 50 == 0) record = hostile_record(random, time);
      }
      for (rank.event_buffer = 0; rank.event_buffer < 1 + seed % 2U; ++rank.event_buffer) {
        for (uint64_t time = job.now; time < job.now + 10'000;) rank.records().push_back(hostile_record(random, time));
      }
      if (seed % 4 < 2) job.lose(rank.metadata.rank, random() % 400, random() % 400);
    }
    const Converted trace(job);
    EXPECT_EQ(trace.defects(), "") << seed;
    messages += trace.check.messages;
  }
  EXPECT_GT(messages, 10 * seeds);
}

TEST(Converter, MakesASoundTraceOfAJournalCutOrOverwrittenAnywhere) {
  const TemporaryFolder folder("/tmp");
  MadeJob job(2);
  std::string sound = job.header(0) + job.notes(0);
  for (int i = 0; i < 300; ++i) {
    job.send(i % 2, 1 - i % 2, 0, i);
    job.receive(1 - i % 2, i % 2, 0, i);
    if (i % 20 == 19) sound += job.take_records(0);
  }
  const size_t metadata_end = job.header(0).size();
  sound += job.notes(0);
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    const size_t place = metadata_end + 2000 + random() % (sound.size() - metadata_end - 2000);
    put_file(MadeJob::path(folder.path(), 0),
             round % 2 == 0 ? sound.substr(0, place) : std::string(sound).replace(place, 500, "?"));
    EXPECT_THAT(convert_folder(folder.path(), false).losses, Not(IsEmpty())) << round;
    const TraceCheck check = check_trace(folder.path() + "/traces.otf2");
    EXPECT_TRUE(check.counts.empty()) << round << format_check(check, "");
    EXPECT_TRUE(round % 2 == 0 || place > sound.size() - 3000 || check.messages > 200) << round;
  }
}

}  // namespace
}  // namespace mpitune
