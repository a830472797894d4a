#include "tracing/events/rank_events.h"

#include <algorithm>

#include "tracing/events/collective_events.h"
#include "tracing/events/counter_readings.h"
#include "tracing/events/message_events.h"
#include "tracing/events/remarks.h"
#include "tracing/events/window_events.h"
#include "tracing/job/records.h"

namespace mpitune::events {
namespace {

class RankEvents {
 public:
  RankEvents(const Job& job, const CallSites& sites, MatchedJob& matched, const RankInfo& info, RankReaders readers)
      : scan_(matched.scans[info.rank]),
        context_(sites, matched, info, std::move(readers)),
        messages_(context_, scan_.log),
        collectives_(context_, matched),
        windows_(context_),
        remarks_(remarks_of(job, *scan_.rank)),
        threads_(info.threads, {CounterReadings(info.counters.size())}) {}

  void run() {
    emit_start_up(*scan_.rank->metadata);
    read_rank(*scan_.rank,
              [this](size_t thread, const Record& record) { take(static_cast<uint32_t>(thread), record); });
    const Time end = context_.clock().at(scan_.last_time);
    emit_remarks(UINT64_MAX, end);
    context_.finish(end);
  }

 private:
  struct OpenCall {
    Call event;
    CallRecords records;
  };
  struct Thread {
    CounterReadings counters;
    std::vector<OpenCall> calls;
  };

  void take(uint32_t thread, const Record& record) {
    switch (record.kind) {
      case RecordKind::kEnter:
        return enter(thread, record);
      case RecordKind::kLeave:
        return leave(thread, record);
      case RecordKind::kSend:
        return messages_.send(thread, record);
      case RecordKind::kReceivePosted:
        return messages_.post(thread, record);
      case RecordKind::kReceive:
        return messages_.receive(thread, record);
      case RecordKind::kSendDone:
      case RecordKind::kCancelled:
      case RecordKind::kAbandoned:
        return messages_.end_request(thread, record);
      case RecordKind::kCollectiveBegun:
        return collectives_.begin(context_.at(thread, record), current_call(thread), record);
      case RecordKind::kCollectiveDone:
        return collectives_.complete(context_.at(thread, record), record);
      case RecordKind::kCommunicatorMade:
        current_call(thread).created = record.communicator;
        return;
      case RecordKind::kCommunicatorFreed:
        current_call(thread).freed = record.communicator;
        return;
      case RecordKind::kWindowMade:
      case RecordKind::kWindowFreed:
      case RecordKind::kAccess:
      case RecordKind::kAccessDone:
      case RecordKind::kWindowSync:
        return windows_.take(context_.at(thread, record), record);
      case RecordKind::kPolls:
        return context_.emit(&RankReader::polls, reach(thread, record.time),
                             Polls{&context_.function(record.function), record.first});
      case RecordKind::kCounters:
        return threads_[thread].counters.add(record);
      default:
        return emit_loss(thread, record);
    }
  }

  CallRecords& current_call(uint32_t thread) { return threads_[thread].calls.back().records; }

  // Corrects the time of a thread's next event. The first thread first gets the remarks that are due by then.
  At reach(uint32_t thread, uint64_t time) {
    const Time corrected = context_.clock().at(time);
    if (next_remark_ < remarks_.size() && thread == 0) emit_remarks(time, corrected);
    return {thread, corrected};
  }

  void emit_remarks(uint64_t until, Time latest) {
    for (; next_remark_ < remarks_.size() && remarks_[next_remark_].time <= until; ++next_remark_) {
      const auto& [time, remark] = remarks_[next_remark_];
      const Time corrected = std::max(context_.latest(0).time, std::min(context_.clock().at(time), latest));
      context_.emit(&RankReader::remark, At{0, corrected}, remark);
    }
  }

  void emit_start_up(const RankMetadata& metadata) {
    const uint64_t end = end_of_start_up(metadata);
    uint64_t now = 0;
    const auto emit = [&](auto method, const Span* span, uint64_t time) {
      now = std::clamp(time, now, end);
      context_.emit(method, reach(0, now), StartUpStep{span, span == metadata.spans.data()});
    };
    std::vector<const Span*> open;
    const auto end_innermost = [&] {
      emit(&RankReader::end_start_up, open.back(), open.back()->end != 0 ? open.back()->end : end);
      open.pop_back();
    };
    for (const Span& span : metadata.spans) {
      while (!open.empty() && open.back()->end != 0 && open.back()->end <= span.begin) end_innermost();
      open.push_back(&span);
      emit(&RankReader::begin_start_up, &span, span.begin);
    }
    while (!open.empty()) end_innermost();
  }

  void emit_counters(At at) {
    if (const auto values = threads_[at.thread].counters.take(); !values.empty())
      context_.emit(&RankReader::counters, at, values);
  }

  void enter(uint32_t thread, const Record& record) {
    const At at = reach(thread, record.time);
    std::vector<OpenCall>& calls = threads_[thread].calls;
    calls.push_back(
        {{&context_.function(record.function), context_.source(record.first), at.time, calls.size()}, {record}});
    calls.back().event.takes_any_source = record.peer == kAny;
    emit_counters(at);
    context_.emit(&RankReader::enter, at, calls.back().event);
  }

  void leave(uint32_t thread, const Record& record) {
    auto& [call, records] = threads_[thread].calls.back();
    if (record.tag == 0 && (record.communicator | records.entered.communicator | records.created | records.freed) != 0)
      collectives_.leave(context_.at(thread, record), records, record);
    const At at = reach(thread, record.time);
    emit_counters(at);
    call.is_unfinished = record.tag == kCallUnfinished;
    context_.emit(&RankReader::leave, at, call);
    threads_[thread].calls.pop_back();
  }

  void emit_loss(uint32_t thread, const Record& record) {
    const bool begins = record.kind == kGapBegins || record.kind == RecordKind::kPause;
    const bool is_gap = record.kind == kGapBegins || record.kind == kGapEnds;
    collectives_.lose_count();
    context_.emit(begins ? &RankReader::begin_loss : &RankReader::end_loss, reach(thread, record.time),
                  is_gap ? Loss::kNotKept : Loss::kPaused);
  }

  RankScan& scan_;
  RankContext context_;
  MessageEvents messages_;
  CollectiveEvents collectives_;
  WindowEvents windows_;
  std::vector<TimedRemark> remarks_;
  size_t next_remark_ = 0;
  std::vector<Thread> threads_;
};

}  // namespace

void emit_rank(const Job& job, const CallSites& sites, MatchedJob& matched, const RankInfo& info, RankReaders readers) {
  RankEvents(job, sites, matched, info, std::move(readers)).run();
}

}  // namespace mpitune::events
