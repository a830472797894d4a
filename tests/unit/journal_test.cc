#include <thread>

#include "common/error.h"
#include "platform/inspect/hwloc_topology.h"
#include "tests/unit/made_job.h"
#include "tests/unit/support.h"
#include "tracing/job/job.h"
#include "tracing/journal/totals.h"

namespace mpitune {
namespace {

void write_numbers(EventBuffer& event_buffer, uint64_t count) {
  for (uint64_t number = 0; number < count; ++number) event_buffer.append({.time = number, .second = number});
}

void expect_intact(const EventBuffer::Slice& slice) {
  for (uint64_t number = slice.first; const auto& record : slice.records) {
    ASSERT_TRUE(record.time == number && record.second == number) << number;
    ++number;
  }
}

TEST(EventBuffer, ALosslessWriterWaitsForItsReader) {
  EventBuffer writer(EventBuffer::Options{.lossless = true});
  EventBuffer reader(writer.take_descriptor());
  const uint64_t count = 3 * EventBuffer::kFullRecords;
  const std::jthread writing(write_numbers, std::ref(writer), count);
  while (reader.consumed() < count) {
    const auto slice = reader.read(reader.consumed());
    ASSERT_EQ(slice.first, reader.consumed());
    expect_intact(slice);
    reader.consume(slice.first + slice.records.size());
  }
}

TEST(EventBuffer, AReaderThatIsLappedGetsNoTornRecord) {
  EventBuffer writer(EventBuffer::Options{});
  const EventBuffer reader(writer.take_descriptor());
  const uint64_t count = 2'000'000;
  const std::jthread writing(write_numbers, std::ref(writer), count);
  while (reader.written() < count) expect_intact(reader.read(0));
  EXPECT_EQ(reader.read(0).records.size(), EventBuffer::kFlightRecords - 1);
}

TEST(TickScale, FollowsAClockThatChangesItsPaceAndStaysBounded) {
  const auto ns_at = [](uint64_t ticks) {
    return 5000 + ticks / 2 + (ticks > 9'000'000 ? (ticks - 9'000'000) / 100 : 0);
  };
  TickScale scale;
  for (uint64_t ticks = 1000; ticks <= 10'000'000; ticks += 1000) scale.add({ticks, ns_at(ticks)});
  EXPECT_LE(scale.points(), TickScale::kMostPoints);
  for (const uint64_t ticks : {500, 1000, 9'900'500, 10'000'000})
    EXPECT_NEAR(static_cast<double>(scale.ns_at(ticks)), static_cast<double>(ns_at(ticks)), 2) << ticks;
  for (uint64_t ticks = 0; ticks < 11'000'000; ticks += 499) ASSERT_LE(scale.ns_at(ticks), scale.ns_at(ticks + 499));
}

TEST(Totals, LeaveOutPausedCallsButNotTheirMessagesAndCountAnOpenCall) {
  EventBuffer own(EventBuffer::Options{.coarse = true, .peers = 2});
  EventBuffer paused(EventBuffer::Options{.recorded = false, .coarse = true, .peers = 2});
  for (EventBuffer* event_buffer : {&own, &paused}) {
    SiteTally& site = event_buffer->find_site(SiteTally::key_of(0x1010, MadeJob::kSend));
    site.calls.add(3);
    site.ticks.add(30);
    site.bytes.add(24);
    event_buffer->count_size(8);
    event_buffer->peers()[1].sent.add(3);
  }
  own.append({100, RecordKind::kEnter, MadeJob::kRecv});
  RankMetadata metadata{.code = {{"app", 0x1000, 0x1000, 0x2000}}, .last_seen = 600};
  sum_calls(metadata, {&own, &paused}, MadeJob::functions(), {});
  EXPECT_THAT(metadata.totals["MPI_Send"], testing::FieldsAre(3U, 30U, 24U));
  EXPECT_THAT(metadata.totals["MPI_Recv"], testing::FieldsAre(1U, 500U, 0U));
  EXPECT_EQ(metadata.sites.at(0).site.text(), "app+0x10");
  EXPECT_THAT(metadata.sizes, ElementsAre(0, 0, 0, 0, 1));
  EXPECT_EQ(sum_traffic({&own, &paused}).at(0).sent, 6);
}

std::vector<Record> records_in(const Journal& journal, int rank) {
  std::vector<Record> records;
  journal.read_records(rank, 0, [&](const EventBuffer::Slice& slice) { append(records, slice.records); });
  return records;
}

TEST(Journal, GivesBackAnyRecords) {
  const TemporaryFolder folder("/tmp");
  const std::string path = folder.path() + "/a.journal";
  EXPECT_TRUE(holds([&](const std::vector<std::tuple<uint64_t, uint16_t, int32_t, uint64_t>>& noise) {
    std::vector<Record> records;
    for (const auto& [wide, small, number, other] : noise) {
      records.push_back(
          {wide, static_cast<RecordKind>(small), small, static_cast<uint32_t>(number), number, ~number, other, ~wide});
      records.push_back({~other, RecordKind::kEnter, 1, 0, number, 0, 0, other});
    }
    put_file(path, journal_header({}) + journal_chunk(0, 0, {0, records}));
    RC_ASSERT(records_in(Journal(path), 0) == records);
  }));
}

MadeJob ping_pong(int rounds) {
  MadeJob job(2);
  job.step = 20;
  for (int round = 0; round < rounds; ++round) {
    job.send(round % 2, 1 - round % 2);
    job.receive(1 - round % 2, round % 2);
  }
  return job;
}

TEST(Journal, ARecordOfALoopTakesAFewBytes) { EXPECT_LT(ping_pong(2000).take_records(0).size(), 2000 * 6 * 4); }

TEST(Journal, KeepsWhatComesBeforeAndAfterDamageAndSaysSo) {
  const TemporaryFolder folder("/tmp");
  MadeJob made = ping_pong(4096);
  std::string bytes = made.header(0) + made.take_records(0) + made.notes(0);
  bytes.replace(bytes.size() / 4, 100, 300, 'x');
  put_file(folder.path() + "/journals/a.journal", bytes);
  put_file(folder.path() + "/journals/b.journal", "something else");
  const Job job(folder.path());
  EXPECT_EQ(job.outcome, "completed");
  EXPECT_EQ(records_in(job.journals[0], 0).size(), 2 * 4096);
  EXPECT_EQ(records_in(job.journals[0], 1).size(), 3 * 4096);
  EXPECT_THAT(job.findings.at(0).message, HasSubstr("could not be read"));
  EXPECT_THAT(job.findings.at(1).message, HasSubstr("not a journal"));
}

TEST(Journal, RecordsOutliveTheLossOfTheirMetadata) {
  const TemporaryFolder folder("/tmp");
  MadeJob made(2, 1);
  made.allreduce();
  put_file(MadeJob::path(folder.path(), 0), "wiped" + made.take_records(0) + made.notes(0).substr(0, 20));
  put_file(MadeJob::path(folder.path(), 1), made.header(1) + made.notes(1));
  const Job job(folder.path());
  EXPECT_EQ(job.ranks.at(0).journal->host().functions.size(), MadeJob::functions().size());
  EXPECT_EQ(records_in(*job.ranks.at(0).journal, 0).size(), 2);
  EXPECT_THAT(job.hosts, ElementsAre("node0", "node1"));
  EXPECT_EQ(job.outcome, "killed");
}

TEST(Journal, AnyDamageIsEitherReportedOrRefused) {
  const TemporaryFolder folder("/tmp");
  MadeJob made = ping_pong(20);
  const std::string sound = made.header(0) + made.take_records(0) + made.notes(0);
  EXPECT_TRUE(holds([&](size_t place, uint8_t bit) {
    std::string bytes = sound;
    bytes[place % bytes.size()] = static_cast<char>(bytes[place % bytes.size()] ^ (1 << (bit % 8)));
    put_file(folder.path() + "/journals/a.journal", bytes);
    try {
      RC_ASSERT(!Job(folder.path()).findings.empty());
    } catch (const Error& error) {
      RC_ASSERT(contains(error.what(), "a.journal"));
    }
  }));
}

TEST(CpuTree, PlacesABindingInTheInnermostNodeThatHoldsIt) {
  const CpuTree tree = load_cpu_tree("pack:2 numa:1 l3:2 core:2 pu:2");
  const auto place = [&](const std::string& cpus) {
    const int node = node_holding(tree, cpus);
    return node < 0 ? "host" : fmt::format("{} {}", name_of(tree[node].level), tree[node].number);
  };
  EXPECT_THAT(
      (Strings{place("3"), place("4-7"), place("8,15"), place("7-8"), place("99"), place(""), place("1-9999999999")}),
      ElementsAre("core 1", "cache 1", "numa 1", "host", "host", "host", "host"));
}

}  // namespace
}  // namespace mpitune
