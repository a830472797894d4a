// Reads a rank's records from its journal and repairs them: calls nest, every call is closed, time never runs
// backwards, and the records inside a failed call are removed. Every reading gives the same records in the same order.
#pragma once

#include <queue>

#include "tracing/job/job.h"

namespace mpitune {

// These two mark a stretch whose records were overwritten or lost.
constexpr auto kGapBegins = static_cast<RecordKind>(0xFF00);
constexpr auto kGapEnds = static_cast<RecordKind>(0xFF01);
// The tag of a kLeave that the reader has added.
constexpr int32_t kCallUnfinished = 2;

// No record of the rank's first thread is before this.
uint64_t end_of_start_up(const RankMetadata& metadata);

class ThreadReader {
 public:
  ThreadReader(const Job::Rank& rank, uint32_t buffer);

  // Null at the end.
  Record* front() { return next_ < ready_ || refill() ? &records_[next_] : nullptr; }
  void pop() { ++next_; }

 private:
  struct OpenCall {
    uint16_t function;
    uint64_t place;  // of its kEnter, among all that this reader has given
  };

  bool refill();
  void take(const EventBuffer::Slice& slice);
  void take(const Record& record);
  void leave(const Record& record);
  void close_calls(size_t depth, uint64_t time);

  const Job::Rank& rank_;
  size_t functions_;
  std::span<const Journal::Piece> pieces_;
  EventBuffer::Slice slice_;
  uint64_t expected_ = 0;
  uint64_t now_;
  std::vector<Record> records_;
  uint64_t given_before_ = 0;
  size_t next_ = 0;
  size_t ready_ = 0;
  std::vector<OpenCall> open_;
};

// The numbers of a rank's event buffers, each of which is a thread in the trace. Buffer 0 is listed even if empty.
std::vector<uint32_t> threads_of(const Job::Rank& rank);

// Calls `take(thread, record)` for all threads' records, in the order of their time.
template <class Take>
void read_rank(const Job::Rank& rank, Take take) {
  // What happens inside a call must keep its order across threads when times are scaled and rounded.
  constexpr uint64_t kApart = 4;
  using Turn = std::pair<uint64_t, size_t>;
  std::vector<ThreadReader> readers;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (const uint32_t buffer : threads_of(rank)) {
    if (const Record* first = readers.emplace_back(rank, buffer).front())
      turns.emplace(first->time, readers.size() - 1);
  }
  for (uint64_t now = 0; !turns.empty();) {
    const size_t thread = turns.top().second;
    turns.pop();
    const uint64_t until = turns.empty() ? UINT64_MAX : turns.top().first;
    const uint64_t after_others = now + kApart;
    ThreadReader& reader = readers[thread];
    Record* record = reader.front();
    for (; record != nullptr && record->time <= until; reader.pop(), record = reader.front()) {
      record->time = now = std::max(record->time, needs_a_call(record->kind) ? std::max(now, after_others) : now);
      take(thread, *record);
    }
    if (record != nullptr) turns.emplace(record->time, thread);
  }
}

}  // namespace mpitune
