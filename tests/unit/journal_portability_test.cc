// What the journal asks of the processor: a counter, shared memory, and one layout of its bytes.
// tests/arm runs these on aarch64.
#include <thread>

#include "tests/unit/support.h"
#include "tracing/journal/file.h"

namespace mpitune {
namespace {

std::vector<Record> all_records_in(const Journal& journal, int rank) {
  std::vector<Record> records;
  for (const uint32_t event_buffer : journal.event_buffers(rank))
    journal.read_records(rank, event_buffer, [&](const EventBuffer::Slice& slice) { append(records, slice.records); });
  return records;
}

TEST(Portability, BothClocksAdvance) {
  for (const bool from_counter : {false, true}) {
    const uint64_t before = read_ticks(from_counter);
    sleep_seconds(0.02);
    EXPECT_GT(read_ticks(from_counter), before) << from_counter;
  }
}

TEST(Portability, AnEventBufferCarriesTimedRecordsBetweenTwoMappings) {
  EventBuffer writer(EventBuffer::Options{.lossless = true});
  EventBuffer reader(writer.take_descriptor());
  constexpr uint64_t kCount = 2 * EventBuffer::kFullRecords;
  const std::jthread writing([&] {
    for (uint64_t number = 0; number < kCount; ++number) writer.append({.time = writer.now(), .first = number});
  });
  uint64_t wrong = 0;
  for (uint64_t next = 0; next < kCount; reader.consume(next)) {
    for (const auto& record : reader.read(next).records) wrong += record.first != next++ || record.time == 0 ? 1 : 0;
  }
  EXPECT_EQ(wrong, 0U);
}

TEST(Portability, RecordsComeBackFromAFile) {
  const TemporaryFolder folder("/tmp");
  EXPECT_TRUE(holds([&](uint32_t time, int32_t peer, int32_t tag, uint64_t first, uint64_t second) {
    const std::vector<Record> records = {{.time = time, .peer = peer, .tag = tag, .first = first, .second = second}};
    put_file(folder.path() + "/a.journal", journal_header({.name = "a"}) + journal_chunk(RankMetadata{.ranks = 1}) +
                                               journal_chunk(0, 0, {0, records}));
    RC_ASSERT(all_records_in(Journal(folder.path() + "/a.journal"), 0) == records);
  }));
}

TEST(Portability, TheSampleFromX86Reads) {
  const Journal journal(source_path("tests/samples/journals-1/node1.0.journal"));
  EXPECT_EQ(journal.damage(), "");
  EXPECT_EQ(journal.host().name, "node1");
  const std::vector<Record> records = all_records_in(journal, 0);
  ASSERT_THAT(records, Not(IsEmpty()));
  for (const auto& record : records) EXPECT_LT(record.function, journal.host().functions.size());
}

}  // namespace
}  // namespace mpitune
