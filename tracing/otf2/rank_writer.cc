#include "tracing/otf2/rank_writer.h"

#include "tracing/analysis/rank_reader.h"
#include "tracing/otf2/collective_events.h"
#include "tracing/otf2/counter_events.h"
#include "tracing/otf2/message_events.h"
#include "tracing/otf2/remarks.h"
#include "tracing/otf2/window_events.h"

namespace mpitune {
namespace {

class RankWriter {
 public:
  RankWriter(const TraceSources& sources, const Job::Rank& rank, std::span<EventStream> streams)
      : rank_(rank),
        note_(*rank.note),
        definitions_(sources.definitions),
        overview_(sources.overview),
        survey_(sources.reconciled.surveys[note_.rank]),
        clock_(sources.reconciled.clock_of(note_.rank)),
        references_(definitions_, sources.reconciled.communicators, sources.places, rank),
        messages_(survey_.log, clock_, references_),
        collectives_(references_, sources.reconciled.frees, sources.reconciled.is_partial),
        windows_(references_),
        remarks_(remarks_of(sources.job, rank)),
        strip_(overview_) {
    for (EventStream& out : streams) threads_.push_back({out, {definitions_, note_.counters}});
    threads_[0].out.now = clock_.at(survey_.first_time);
  }

  uint64_t write() {
    write_start_up();
    read_rank(rank_, [this](size_t thread, const Record& record) { take(threads_[thread], record); });
    const OTF2_TimeStamp end = clock_.at(survey_.last_time);
    remark_until(UINT64_MAX, end);
    for (Thread& thread : threads_) end_loss(thread, end);
    if (note_.fate == Fate::kRunning) add_to_strip(Activity::kUnknown, end, HostClock::kLimit);
    overview_.add(note_.rank, strip_);
    return messages_.open_requests() + collectives_.open_requests();
  }

 private:
  struct Thread {
    EventStream& out;
    CounterEvents counters;
    std::vector<OpenCall> calls;
    OTF2_TimeStamp busy_since = 0;
    std::optional<OTF2_TimeStamp> lost_since;
  };

  void take(Thread& thread, const Record& record) {
    EventStream& out = thread.out;
    switch (record.kind) {
      case RecordKind::kEnter:
        return enter(thread, record);
      case RecordKind::kLeave:
        return leave(thread, record);
      case RecordKind::kSend:
        return messages_.send(out, record);
      case RecordKind::kReceivePosted:
        return messages_.post(out, record);
      case RecordKind::kReceive:
        return messages_.receive(out, record);
      case RecordKind::kSendDone:
      case RecordKind::kCancelled:
      case RecordKind::kAbandoned:
        return messages_.end_request(out, record);
      case RecordKind::kCollectiveBegun:
        return collectives_.begin(out, clock_.at(record.time), record);
      case RecordKind::kCollectiveDone:
        return collectives_.complete(out, clock_.at(record.time), record);
      case RecordKind::kCommunicatorMade:
        thread.calls.back().made = record.communicator;
        return;
      case RecordKind::kCommunicatorFreed:
        thread.calls.back().freed = record.communicator;
        return;
      case RecordKind::kWindowMade:
      case RecordKind::kWindowFreed:
      case RecordKind::kAccess:
      case RecordKind::kAccessDone:
      case RecordKind::kWindowSync:
        return windows_.write(out, clock_.at(record.time), record);
      case RecordKind::kPolls:
        return write_polls(thread, record);
      case RecordKind::kCounters:
        return thread.counters.take(record);
      default:
        return write_loss(thread, record);
    }
  }

  // The time of the thread's next event. The first thread gets the remarks that come before it.
  OTF2_TimeStamp advance(const Thread& thread, uint64_t time) {
    const OTF2_TimeStamp stamp = clock_.at(time);
    if (next_remark_ < remarks_.size() && &thread == threads_.data()) remark_until(time, stamp);
    return stamp;
  }

  void remark_until(uint64_t time, OTF2_TimeStamp latest) {
    EventStream& out = threads_[0].out;
    for (; next_remark_ < remarks_.size() && remarks_[next_remark_].time <= time; ++next_remark_) {
      const Remark& remark = remarks_[next_remark_];
      out.put(OTF2_EvtWriter_ParameterString,
              std::max(out.now, std::min<OTF2_TimeStamp>(clock_.at(remark.time), latest)),
              definitions_.parameter(remark.name, OTF2_PARAMETER_TYPE_STRING), definitions_.string(remark.text));
    }
  }

  void add_to_strip(Activity activity, OTF2_TimeStamp from, OTF2_TimeStamp to) {
    strip_.add(activity, static_cast<int64_t>(from), static_cast<int64_t>(to));
  }

  // With the attributes that have been added since the last.
  void put_region(decltype(OTF2_EvtWriter_Enter)* event, EventStream& out, OTF2_TimeStamp time, OTF2_RegionRef region) {
    check_otf2(
        event(out.writer, std::exchange(has_attributes_, false) ? attributes_.get() : nullptr, out.now = time, region));
  }
  OTF2_AttributeList* attributes() {
    has_attributes_ = true;
    return attributes_.get();
  }

  void write_start_up() {
    const uint64_t end = end_of_start_up(note_);
    Thread& thread = threads_[0];
    uint64_t now = 0;
    const auto reach = [&](uint64_t time) { return advance(thread, now = std::clamp(time, now, end)); };
    std::vector<std::pair<const Span*, OTF2_RegionRef>> open;
    const auto leave_innermost = [&] {
      const auto [span, region] = open.back();
      open.pop_back();
      const OTF2_TimeStamp time = reach(span->end != 0 ? span->end : end);
      if (!span->outcome.empty())
        OTF2_AttributeList_AddStringRef(attributes(), kOutcomeAttribute, definitions_.string(span->outcome));
      if (span->latency_us > 0) OTF2_AttributeList_AddDouble(attributes(), kLatencyAttribute, span->latency_us);
      if (span->end == 0) OTF2_AttributeList_AddUint8(attributes(), kUnfinishedAttribute, 1);
      put_region(OTF2_EvtWriter_Leave, thread.out, time, region);
    };
    for (const Span& span : note_.spans) {
      while (!open.empty() && open.back().first->end != 0 && open.back().first->end <= span.begin) leave_innermost();
      const bool is_first = &span == note_.spans.data();
      open.emplace_back(&span, is_first ? definitions_.mpi_region({span.name}) : definitions_.own_region(span.name));
      put_region(OTF2_EvtWriter_Enter, thread.out, reach(span.begin), open.back().second);
    }
    while (!open.empty()) leave_innermost();
    if (!note_.spans.empty()) add_to_strip(Activity::kStartUp, clock_.at(note_.spans[0].begin), clock_.at(end));
  }

  void enter(Thread& thread, const Record& record) {
    const OTF2_TimeStamp time = advance(thread, record.time);
    if (thread.calls.empty()) thread.busy_since = time;
    thread.calls.push_back({record});
    thread.counters.write(thread.out, time);
    if (const auto source = references_.source(record.first); source != OTF2_UNDEFINED_SOURCE_CODE_LOCATION)
      OTF2_AttributeList_AddSourceCodeLocationRef(attributes(), kSourceAttribute, source);
    put_region(OTF2_EvtWriter_Enter, thread.out, time, references_.function(record.function).region);
  }

  void leave(Thread& thread, const Record& record) {
    const OpenCall& call = thread.calls.back();
    if (record.tag == 0 && (record.communicator | call.entered.communicator | call.made | call.freed) != 0)
      collectives_.leave(thread.out, clock_.at(record.time), call, record);
    thread.calls.pop_back();
    const OTF2_TimeStamp time = advance(thread, record.time);
    const auto& function = references_.function(record.function);
    thread.counters.write(thread.out, time);
    if (record.tag == kCallUnfinished) OTF2_AttributeList_AddUint8(attributes(), kUnfinishedAttribute, 1);
    put_region(OTF2_EvtWriter_Leave, thread.out, time, function.region);
    if (thread.calls.empty()) add_to_strip(activity_of(function.info->role), thread.busy_since, time);
  }

  void write_polls(Thread& thread, const Record& record) {
    const auto [known, is_new] = poll_parameters_.try_emplace(record.function);
    if (is_new) {
      const std::string& name = references_.function(record.function).info->name;
      known->second =
          definitions_.parameter("more calls of " + name + " that found nothing", OTF2_PARAMETER_TYPE_UINT64);
    }
    thread.out.put(OTF2_EvtWriter_ParameterUnsignedInt, advance(thread, record.time), known->second, record.first);
  }

  void write_loss(Thread& thread, const Record& record) {
    const OTF2_TimeStamp time = advance(thread, record.time);
    const bool begins = record.kind == kGapBegins || record.kind == RecordKind::kPause;
    if (record.kind == kGapBegins || record.kind == kGapEnds) {
      put_region(begins ? OTF2_EvtWriter_Enter : OTF2_EvtWriter_Leave, thread.out, time,
                 definitions_.own_region("events not kept"));
    } else {
      thread.out.put(OTF2_EvtWriter_MeasurementOnOff, time, begins ? OTF2_MEASUREMENT_OFF : OTF2_MEASUREMENT_ON);
    }
    if (!begins) end_loss(thread, time);
    if (begins && !thread.lost_since) thread.lost_since = time;
  }

  void end_loss(Thread& thread, OTF2_TimeStamp time) {
    if (const auto since = std::exchange(thread.lost_since, std::nullopt))
      add_to_strip(Activity::kUnknown, *since, time);
  }

  const Job::Rank& rank_;
  const RankNote& note_;
  Definitions& definitions_;
  Overview& overview_;
  Survey& survey_;
  RankClock clock_;
  RankReferences references_;
  MessageEvents messages_;
  CollectiveEvents collectives_;
  WindowEvents windows_;
  std::vector<Remark> remarks_;
  size_t next_remark_ = 0;
  Overview::Strip strip_;
  std::vector<Thread> threads_;
  std::map<uint16_t, OTF2_ParameterRef> poll_parameters_;
  std::unique_ptr<OTF2_AttributeList, OTF2_ErrorCode (*)(OTF2_AttributeList*)> attributes_{
      checked_otf2(OTF2_AttributeList_New()), OTF2_AttributeList_Delete};
  bool has_attributes_ = false;
};

}  // namespace

uint64_t write_rank(const TraceSources& sources, const Job::Rank& rank, std::span<EventStream> threads) {
  return RankWriter(sources, rank, threads).write();
}

}  // namespace mpitune
