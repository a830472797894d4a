#include "tracing/otf2/rank_writer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "tracing/otf2/enumerations.h"
#include "tracing/otf2/references.h"

namespace mpitune {
namespace {

constexpr OTF2_RmaSyncLevel kProcessAndMemory = OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY;

class RankWriter final : public events::RankReader {
  using At = events::At;

 public:
  RankWriter(OTF2_Archive* archive, Definitions& definitions, const events::RankInfo& rank,
             std::function<void(const WrittenRank&)> when_written)
      : archive_(archive),
        definitions_(definitions),
        references_(definitions),
        counter_names_(rank.counters),
        when_written_(std::move(when_written)) {
    for (uint32_t thread = 0; thread < rank.threads; ++thread) {
      written_.locations.push_back({rank.rank, thread});
      threads_.push_back({checked_otf2(OTF2_Archive_GetEvtWriter(archive_, written_.locations.back().id()))});
    }
  }

  void enter(At at, const events::Call& call) override {
    if (call.source != nullptr)
      OTF2_AttributeList_AddSourceCodeLocationRef(attributes(), kSourceAttribute, references_.source(*call.source));
    put_region(OTF2_EvtWriter_Enter, at, references_.region(*call.function));
  }
  void leave(At at, const events::Call& call) override {
    if (call.is_unfinished) OTF2_AttributeList_AddUint8(attributes(), kUnfinishedAttribute, 1);
    put_region(OTF2_EvtWriter_Leave, at, references_.region(*call.function));
  }

  void begin_start_up(At at, const events::StartUpStep& step) override {
    put_region(OTF2_EvtWriter_Enter, at, region_of(step));
  }
  void end_start_up(At at, const events::StartUpStep& step) override {
    const Span& span = *step.span;
    if (!span.outcome.empty())
      OTF2_AttributeList_AddStringRef(attributes(), kOutcomeAttribute, definitions_.string(span.outcome));
    if (span.latency_us > 0) OTF2_AttributeList_AddDouble(attributes(), kLatencyAttribute, span.latency_us);
    if (span.end == 0) OTF2_AttributeList_AddUint8(attributes(), kUnfinishedAttribute, 1);
    put_region(OTF2_EvtWriter_Leave, at, region_of(step));
  }

  void begin_loss(At at, events::Loss loss) override {
    if (loss == events::Loss::kPaused) return put(OTF2_EvtWriter_MeasurementOnOff, at, OTF2_MEASUREMENT_OFF);
    put_region(OTF2_EvtWriter_Enter, at, loss_region());
  }
  void end_loss(At at, events::Loss loss) override {
    if (loss == events::Loss::kPaused) return put(OTF2_EvtWriter_MeasurementOnOff, at, OTF2_MEASUREMENT_ON);
    put_region(OTF2_EvtWriter_Leave, at, loss_region());
  }

  void send(At at, const events::Message& message) override {
    const OTF2_CommRef on = references_.communicator(message.communicator);
    if (message.request == 0) return put(OTF2_EvtWriter_MpiSend, at, message.peer, on, message.tag, message.bytes);
    put(OTF2_EvtWriter_MpiIsend, at, message.peer, on, message.tag, message.bytes, message.request);
    ++written_.open_requests;
  }
  void complete_send(At at, events::RequestId request) override {
    put(OTF2_EvtWriter_MpiIsendComplete, at, request);
    --written_.open_requests;
  }
  void post_receive(At at, events::RequestId request) override {
    put(OTF2_EvtWriter_MpiIrecvRequest, at, request);
    ++written_.open_requests;
  }
  void receive(At at, const events::Message& message) override {
    const OTF2_CommRef on = references_.communicator(message.communicator);
    if (message.request == 0) return put(OTF2_EvtWriter_MpiRecv, at, message.peer, on, message.tag, message.bytes);
    put(OTF2_EvtWriter_MpiIrecv, at, message.peer, on, message.tag, message.bytes, message.request);
    --written_.open_requests;
  }
  void cancel(At at, events::RequestId request) override {
    put(OTF2_EvtWriter_MpiRequestCancelled, at, request);
    --written_.open_requests;
  }

  // The begin record is written only now, at the thread's latest time, since the call might have failed.
  void collective(At at, const events::Collective& call) override {
    const OTF2_CommRef on = references_.communicator(call.communicator);
    put(OTF2_EvtWriter_MpiCollectiveBegin, At{at.thread, threads_[at.thread].now});
    put_subject(at, call);
    put(OTF2_EvtWriter_MpiCollectiveEnd, at, otf2_operation(call.operation), on, otf2_root(call.root), call.bytes_sent,
        call.bytes_received);
  }
  void begin_collective(At at, const events::Collective& call) override {
    put(OTF2_EvtWriter_NonBlockingCollectiveRequest, at, call.request);
    ++written_.open_requests;
  }
  void complete_collective(At at, const events::Collective& call) override {
    const OTF2_CommRef on = references_.communicator(call.communicator);
    put_subject(at, call);
    put(OTF2_EvtWriter_NonBlockingCollectiveComplete, at, otf2_operation(call.operation), on, otf2_root(call.root),
        call.bytes_sent, call.bytes_received, call.request);
    --written_.open_requests;
  }

  void begin_window_collective(At at, const events::WindowCollective& /*call*/) override {
    put(OTF2_EvtWriter_RmaCollectiveBegin, at);
  }
  void end_window_collective(At at, const events::WindowCollective& call) override {
    using enum events::WindowCollective::Kind;
    const OTF2_RmaWinRef window = references_.window(call.window);
    if (call.kind == kCreate) put(OTF2_EvtWriter_RmaWinCreate, at, window);
    if (call.kind == kFree) put(OTF2_EvtWriter_RmaWinDestroy, at, window);
    put(OTF2_EvtWriter_RmaCollectiveEnd, at, otf2_operation(call),
        call.kind == kFence ? kProcessAndMemory : OTF2_RmaSyncLevel{OTF2_RMA_SYNC_LEVEL_PROCESS}, window,
        OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
  }
  void access(At at, const events::Access& access) override {
    const OTF2_RmaWinRef window = references_.window(access.window);
    if (access.kind == events::AccessKind::kPut)
      return put(OTF2_EvtWriter_RmaPut, at, window, access.target, access.bytes_sent, access.id);
    if (access.kind == events::AccessKind::kGet)
      return put(OTF2_EvtWriter_RmaGet, at, window, access.target, access.bytes_received, access.id);
    put(OTF2_EvtWriter_RmaAtomic, at, window, access.target, otf2_atomic_type(access.kind), access.bytes_sent,
        access.bytes_received, access.id);
  }
  void complete_access(At at, const events::AccessEnd& end) override {
    put(end.is_by_request ? OTF2_EvtWriter_RmaOpCompleteNonBlocking : OTF2_EvtWriter_RmaOpCompleteBlocking, at,
        references_.window(end.window), end.id);
  }
  void sync_window(At at, const events::WindowSync& sync) override {
    using enum events::SyncCall;
    const OTF2_RmaWinRef window = references_.window(sync.window);
    const uint32_t target = sync.target >= 0 ? static_cast<uint32_t>(sync.target) : OTF2_UNDEFINED_UINT32;
    if (sync.call == kLock) {
      put(OTF2_EvtWriter_RmaRequestLock, at, window, target, 0,
          sync.is_exclusive ? OTF2_LOCK_EXCLUSIVE : OTF2_LOCK_SHARED);
    } else if (sync.call == kUnlock) {
      put(OTF2_EvtWriter_RmaReleaseLock, at, window, target, 0);
    } else if (sync.call == kFlush || sync.call == kSync) {
      put(OTF2_EvtWriter_RmaSync, at, window, target, OTF2_RMA_SYNC_TYPE_MEMORY);
    } else if (sync.group != nullptr) {
      const bool opens = sync.call == kPost || sync.call == kStart;
      put(OTF2_EvtWriter_RmaGroupSync, at, opens ? OTF2_RmaSyncLevel{OTF2_RMA_SYNC_LEVEL_NONE} : kProcessAndMemory,
          window, definitions_.group(sync.group));
    }
  }

  void polls(At at, const events::Polls& polls) override {
    put(OTF2_EvtWriter_ParameterUnsignedInt, at, references_.polls_parameter(*polls.function), polls.count);
  }
  void counters(At at, std::span<const uint64_t> values) override {
    if (values.size() > UINT8_MAX) return;  // more than a metric record can hold
    if (!metric_) metric_ = definitions_.metric({counter_names_.begin(), counter_names_.end()});
    metric_types_.resize(values.size(), OTF2_TYPE_UINT64);
    metric_values_.clear();
    for (const uint64_t value : values) metric_values_.push_back({.unsigned_int = value});
    put(OTF2_EvtWriter_Metric, at, *metric_, values.size(), metric_types_.data(), metric_values_.data());
  }
  // As a parameter event, which every OTF2 reader prints.
  void remark(At at, const events::Remark& remark) override {
    put(OTF2_EvtWriter_ParameterString, at, definitions_.parameter(remark.name, OTF2_PARAMETER_TYPE_STRING),
        definitions_.string(remark.text));
  }

  void finish(events::Time /*end*/) override {
    for (TraceLocation& location : written_.locations) {
      const LocationWriter& thread = threads_[location.thread];
      check_otf2(OTF2_EvtWriter_GetNumberOfEvents(thread.writer, &location.events));
      check_otf2(OTF2_Archive_CloseEvtWriter(archive_, thread.writer));
      written_.end = std::max(written_.end, thread.now);
    }
    when_written_(written_);
  }

 private:
  template <class Event, class... Arguments>
  void put(Event event, At at, Arguments... arguments) {
    threads_[at.thread].put(event, at.time, arguments...);
  }

  // With the attributes that have been added since the last one.
  void put_region(decltype(OTF2_EvtWriter_Enter)* event, At at, OTF2_RegionRef region) {
    LocationWriter& out = threads_[at.thread];
    out.now = at.time;
    check_otf2(event(out.writer, std::exchange(has_attributes_, false) ? attributes_.get() : nullptr, at.time, region));
  }
  OTF2_AttributeList* attributes() {
    has_attributes_ = true;
    return attributes_.get();
  }

  // OTF2 wants CommCreate and CommDestroy inside the records of their collective.
  void put_subject(At at, const events::Collective& call) {
    if (call.subject == nullptr) return;
    const bool creates = call.operation == events::Operation::kCreateCommunicator;
    put(creates ? OTF2_EvtWriter_CommCreate : OTF2_EvtWriter_CommDestroy, at,
        definitions_.communicator(call.subject->index, true));
  }

  OTF2_RegionRef region_of(const events::StartUpStep& step) {
    return step.is_init ? definitions_.mpi_region({step.span->name}) : definitions_.own_region(step.span->name);
  }
  OTF2_RegionRef loss_region() { return definitions_.own_region("events not kept"); }

  OTF2_Archive* archive_;
  Definitions& definitions_;
  RankReferences references_;
  std::span<const std::string> counter_names_;
  std::function<void(const WrittenRank&)> when_written_;
  WrittenRank written_;
  std::vector<LocationWriter> threads_;
  std::optional<OTF2_MetricRef> metric_;
  std::vector<OTF2_Type> metric_types_;
  std::vector<OTF2_MetricValue> metric_values_;
  std::unique_ptr<OTF2_AttributeList, OTF2_ErrorCode (*)(OTF2_AttributeList*)> attributes_{
      checked_otf2(OTF2_AttributeList_New()), OTF2_AttributeList_Delete};
  bool has_attributes_ = false;
};

}  // namespace

std::unique_ptr<events::RankReader> make_rank_writer(OTF2_Archive* archive, Definitions& definitions,
                                                     const events::RankInfo& rank,
                                                     std::function<void(const WrittenRank&)> when_written) {
  return std::make_unique<RankWriter>(archive, definitions, rank, std::move(when_written));
}

}  // namespace mpitune
