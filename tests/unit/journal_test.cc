#include <thread>

#include "common/error.h"
#include "tests/unit/support.h"
#include "tracing/analysis/job.h"
#include "tracing/convert.h"

namespace mpitune {
namespace {

void write_numbers(Lane& lane, uint64_t count) {
  for (uint64_t number = 0; number < count; ++number) lane.append({.time = number, .second = number});
}

void expect_intact(const Lane::Slice& slice) {
  for (uint64_t number = slice.first; const auto& record : slice.records) {
    ASSERT_TRUE(record.time == number && record.second == number) << number;
    ++number;
  }
}

TEST(Lane, ALosslessWriterWaitsForItsReader) {
  Lane writer(Lane::Options{.lossless = true});
  Lane reader(writer.take_descriptor());
  const uint64_t count = 3 * Lane::kFullRecords;
  const std::jthread writing(write_numbers, std::ref(writer), count);
  while (reader.consumed() < count) {
    const auto slice = reader.read(reader.consumed());
    ASSERT_EQ(slice.first, reader.consumed());
    expect_intact(slice);
    reader.consume(slice.first + slice.records.size());
  }
}

TEST(Lane, AReaderThatIsLappedGetsNoTornRecord) {
  Lane writer(Lane::Options{});
  const Lane reader(writer.take_descriptor());
  const uint64_t count = 2'000'000;
  const std::jthread writing(write_numbers, std::ref(writer), count);
  while (reader.written() < count) expect_intact(reader.read(0));
  EXPECT_EQ(reader.read(0).records.size(), Lane::kFlightRecords - 1);
}

std::string journal_of(const std::vector<Record>& records, Fate fate) {
  return journal_header({.name = "a",
                         .run = "r",
                         .functions = {{"MPI_Bcast", Role::kBroadcast}, {"MPI_Win_free", Role::kWindowFree}}}) +
         journal_chunk(RankNote{.ranks = 2, .spans = {{"MPI_Init", 1, 2}}, .fate = fate}) +
         journal_chunk(CommunicatorNote{0, 1, 7, "", "0-1"}) + journal_chunk(0, 0, {0, records});
}

TEST(Journal, KeepsWhatComesBeforeDamageAndSaysSo) {
  const TemporaryFolder folder("/tmp");
  const std::string sound = journal_of({{}}, Fate::kFinalized);
  put_file(folder.path() + "/journals/a.journal", sound.substr(0, sound.size() - 1));
  put_file(folder.path() + "/journals/b.journal", "something else");
  const Job job(folder.path());
  EXPECT_EQ(job.outcome, "completed");
  EXPECT_THAT(job.findings.at(0).message, HasSubstr("cut short"));
  EXPECT_THAT(job.findings.at(1).message, HasSubstr("not a journal"));
}

TEST(Journal, AnyDamageIsEitherReportedOrRefused) {
  const TemporaryFolder folder("/tmp");
  const std::string sound = journal_of({{}, {}}, Fate::kKilled);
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

// OTF2 itself refuses time that runs backwards.
TEST(Converter, TakesRecordsInAnyOrder) {
  const TemporaryFolder folder("/tmp");
  EXPECT_TRUE(holds([&](const std::vector<uint16_t>& noise) {
    std::vector<Record> records;
    records.reserve(noise.size());
    for (const unsigned bits : noise) {
      records.push_back({bits, static_cast<RecordKind>(bits % 5), static_cast<uint16_t>(bits % 3), bits % 2});
    }
    put_file(folder.path() + "/journals/a.journal", journal_of(records, Fate::kKilled));
    RC_ASSERT(convert_folder(folder.path(), false).has_trace && exists(folder.path() + "/traces.otf2"));
  }));
}

}  // namespace
}  // namespace mpitune
