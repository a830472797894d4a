#include "tracing/job/records.h"

namespace mpitune {
namespace {

constexpr size_t kDeepestCall = 64;
// A call's records are held back until it is known to have succeeded, unless there are more than this.
constexpr size_t kMostHeld = size_t{1} << 17U;

}  // namespace

uint64_t end_of_start_up(const RankMetadata& metadata) {
  if (metadata.spans.empty()) return 0;
  return std::max(metadata.spans[0].begin, metadata.spans[0].end != 0 ? metadata.spans[0].end : metadata.last_seen);
}

std::vector<uint32_t> threads_of(const Job::Rank& rank) {
  std::vector<uint32_t> buffers = rank.journal->event_buffers(rank.metadata->rank);
  if (!has(buffers, 0U)) buffers.insert(buffers.begin(), 0);
  return buffers;
}

ThreadReader::ThreadReader(const Job::Rank& rank, uint32_t buffer)
    : rank_(rank),
      functions_(rank.journal->host().functions.size()),
      pieces_(rank.journal->pieces(rank.metadata->rank, buffer)),
      now_(end_of_start_up(*rank.metadata)) {}

bool ThreadReader::refill() {
  records_.erase(records_.begin(), records_.begin() + static_cast<ptrdiff_t>(next_));
  given_before_ += std::exchange(next_, 0);
  for (ready_ = 0; ready_ == 0 && !pieces_.empty();) {
    rank_.journal->read_piece(pieces_.front(), slice_);
    pieces_ = pieces_.subspan(1);
    take(slice_);
    if (pieces_.empty()) close_calls(0, std::max(now_, rank_.metadata->last_seen));
    const bool holds = !open_.empty() && open_[0].place >= given_before_ && records_.size() < kMostHeld;
    ready_ = holds ? open_[0].place - given_before_ : records_.size();
  }
  return ready_ != 0;
}

void ThreadReader::take(const EventBuffer::Slice& slice) {
  const uint64_t repeated = expected_ - std::min(expected_, slice.first);
  if (repeated >= slice.records.size()) return;
  if (slice.first > expected_) {
    const uint64_t resumed = std::clamp(slice.records[0].time, now_, kLatestTime);
    close_calls(0, now_);
    records_.push_back({now_ != 0 ? now_ : resumed, kGapBegins});
    records_.push_back({now_ = resumed, kGapEnds});
  }
  expected_ = slice.first + slice.records.size();
  for (const Record& record : std::span(slice.records).subspan(repeated)) take(record);
}

void ThreadReader::take(const Record& record) {
  if (record.function >= functions_ || record.kind < RecordKind::kEnter || record.kind > RecordKind::kCounters) return;
  if (record.time >= kLatestTime || (open_.empty() && needs_a_call(record.kind))) return;
  now_ = std::max(now_, record.time);
  if (record.kind == RecordKind::kLeave) return leave(record);
  if (record.kind == RecordKind::kEnter) {
    if (open_.size() == kDeepestCall) close_calls(0, now_);
    open_.push_back({record.function, given_before_ + records_.size()});
  }
  records_.emplace_back(record).time = now_;
}

void ThreadReader::leave(const Record& record) {
  size_t depth = open_.size();
  while (depth != 0 && open_[depth - 1].function != record.function) --depth;
  if (depth == 0) return;
  close_calls(depth, now_);  // a callback has jumped out of these
  if (record.tag == kCallFailed && open_.back().place >= given_before_) {
    size_t end = open_.back().place - given_before_;
    int level = 0;
    for (const Record& inner : std::span(records_).subspan(end)) {
      level += inner.kind == RecordKind::kEnter ? 1 : inner.kind == RecordKind::kLeave ? -1 : 0;
      if (level != 1 || !needs_a_call(inner.kind)) records_[end++] = inner;
    }
    records_.resize(end);
  }
  open_.pop_back();
  Record& kept = records_.emplace_back(record);
  kept.time = now_;
  if (kept.tag != kCallFailed) kept.tag = 0;
}

void ThreadReader::close_calls(size_t depth, uint64_t time) {
  for (; open_.size() > depth; open_.pop_back())
    records_.push_back(
        {.time = time, .kind = RecordKind::kLeave, .function = open_.back().function, .tag = kCallUnfinished});
}

}  // namespace mpitune
