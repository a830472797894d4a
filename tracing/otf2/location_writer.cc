#include "tracing/otf2/location_writer.h"

namespace mpitune {
namespace {

std::optional<OTF2_CollectiveOp> collective_operation(const std::string& function) {
  static const std::map<std::string, OTF2_CollectiveOp> operations = {
      {"MPI_Barrier", OTF2_COLLECTIVE_OP_BARRIER},
      {"MPI_Bcast", OTF2_COLLECTIVE_OP_BCAST},
      {"MPI_Gather", OTF2_COLLECTIVE_OP_GATHER},
      {"MPI_Gatherv", OTF2_COLLECTIVE_OP_GATHERV},
      {"MPI_Scatter", OTF2_COLLECTIVE_OP_SCATTER},
      {"MPI_Scatterv", OTF2_COLLECTIVE_OP_SCATTERV},
      {"MPI_Allgather", OTF2_COLLECTIVE_OP_ALLGATHER},
      {"MPI_Allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV},
      {"MPI_Alltoall", OTF2_COLLECTIVE_OP_ALLTOALL},
      {"MPI_Alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV},
      {"MPI_Alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW},
      {"MPI_Reduce", OTF2_COLLECTIVE_OP_REDUCE},
      {"MPI_Allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE},
      {"MPI_Reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER},
      {"MPI_Reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK},
      {"MPI_Scan", OTF2_COLLECTIVE_OP_SCAN},
      {"MPI_Exscan", OTF2_COLLECTIVE_OP_EXSCAN}};
  const auto found = operations.find(function);
  return found == operations.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

LocationWriter::LocationWriter(OTF2_EvtWriter* writer, Definitions& definitions, const HostNote& host,
                               const Communicators& communicators, std::vector<Remark> remarks)
    : writer_(writer),
      definitions_(definitions),
      host_(host),
      communicators_(communicators),
      remarks_(std::move(remarks)),
      attributes_(OTF2_AttributeList_New(), OTF2_AttributeList_Delete) {}

OTF2_TimeStamp LocationWriter::stamp(uint64_t time) {
  now_ = std::max(now_, time);
  const OTF2_TimeStamp wall = now_ + static_cast<uint64_t>(host_.wall_offset_ns);
  definitions_.cover(wall);
  return wall;
}

OTF2_TimeStamp LocationWriter::advance_to(uint64_t time) {
  for (; next_remark_ < remarks_.size() && remarks_[next_remark_].time <= time; ++next_remark_) {
    const Remark& remark = remarks_[next_remark_];
    check_otf2(OTF2_EvtWriter_ParameterString(writer_, nullptr, stamp(remark.time), definitions_.parameter(remark.name),
                                              definitions_.string(remark.text)));
  }
  return stamp(time);
}

void LocationWriter::write_start_up(const std::vector<Span>& spans, uint64_t last_seen) {
  std::vector<std::pair<const Span*, OTF2_RegionRef>> open;
  const auto leave_until = [&](uint64_t time) {
    for (; !open.empty() && (time == UINT64_MAX || (open.back().first->end != 0 && open.back().first->end <= time));
         open.pop_back()) {
      leave_span(*open.back().first, open.back().second, last_seen);
    }
  };
  for (const auto& span : spans) {
    leave_until(span.begin);
    open.emplace_back(
        &span, &span == spans.data() ? definitions_.mpi_region({span.name}) : definitions_.own_region(span.name));
    check_otf2(OTF2_EvtWriter_Enter(writer_, nullptr, advance_to(span.begin), open.back().second));
  }
  leave_until(UINT64_MAX);
}

void LocationWriter::leave_span(const Span& span, OTF2_RegionRef region, uint64_t last_seen) {
  const OTF2_TimeStamp time = advance_to(span.end != 0 ? span.end : last_seen);
  OTF2_AttributeList* list = attributes_.get();
  if (!span.outcome.empty())
    OTF2_AttributeList_AddStringRef(list, kOutcomeAttribute, definitions_.string(span.outcome));
  if (span.latency_us > 0) OTF2_AttributeList_AddDouble(list, kLatencyAttribute, span.latency_us);
  if (span.end == 0) OTF2_AttributeList_AddUint8(list, kUnfinishedAttribute, 1);
  check_otf2(OTF2_EvtWriter_Leave(writer_, list, time, region));
}

void LocationWriter::write(const Lane::Slice& slice) {
  if (slice.records.empty()) return;
  if (slice.first > next_record_) {
    if (open_) leave({.time = now_}, false);
    const OTF2_RegionRef gap = definitions_.own_region("events not kept");
    if (now_ != 0) check_otf2(OTF2_EvtWriter_Enter(writer_, nullptr, stamp(now_), gap));
    if (now_ != 0) check_otf2(OTF2_EvtWriter_Leave(writer_, nullptr, advance_to(slice.records[0].time), gap));
  }
  next_record_ = slice.first + slice.records.size();
  for (const auto& record : slice.records) {
    if (record.function >= host_.functions.size()) continue;
    if (record.kind == RecordKind::kEnter) enter(record);
    if (record.kind == RecordKind::kLeave && open_) leave(record, open_->function == record.function);
  }
}

OTF2_RegionRef LocationWriter::region(uint16_t function) {
  const auto [known, is_new] = regions_.try_emplace(function);
  if (is_new) known->second = definitions_.mpi_region(host_.functions[function]);
  return known->second;
}

std::optional<OTF2_CommRef> LocationWriter::communicator(uint32_t number) {
  if (!communicators_.contains(number)) return std::nullopt;
  const auto [known, is_new] = known_communicators_.try_emplace(number);
  if (is_new) known->second = definitions_.communicator(*communicators_.at(number));
  return known->second;
}

void LocationWriter::enter(const Record& record) {
  if (open_) leave({.time = record.time}, false);
  check_otf2(OTF2_EvtWriter_Enter(writer_, nullptr, advance_to(record.time), region(record.function)));
  open_ = record;
}

// The events inside a call are written only now, so that a call which failed or never returned has none.
void LocationWriter::leave(const Record& record, bool returned) {
  const Record entered = *std::exchange(open_, std::nullopt);
  const FunctionInfo& function = host_.functions[entered.function];
  if (const auto reference = returned ? communicator(record.communicator) : std::nullopt) {
    if (const auto operation = collective_operation(function.name)) {
      const uint32_t root = entered.peer >= 0 ? static_cast<uint32_t>(entered.peer) : OTF2_UNDEFINED_UINT32;
      check_otf2(OTF2_EvtWriter_MpiCollectiveBegin(writer_, nullptr, stamp(entered.time)));
      check_otf2(OTF2_EvtWriter_MpiCollectiveEnd(writer_, nullptr, advance_to(record.time), *operation, *reference,
                                                 root, record.first, record.second));
    } else if (makes_window(function.role) || function.role == Role::kWindowFree) {
      write_window_events(record, function.role, *reference);
    }
  }
  const OTF2_TimeStamp time = advance_to(record.time);
  if (!returned) OTF2_AttributeList_AddUint8(attributes_.get(), kUnfinishedAttribute, 1);
  check_otf2(OTF2_EvtWriter_Leave(writer_, attributes_.get(), time, region(entered.function)));
}

void LocationWriter::write_window_events(const Record& record, Role role, OTF2_CommRef communicator) {
  const OTF2_RmaWinRef window = definitions_.window(communicator, record.second);
  check_otf2(OTF2_EvtWriter_RmaCollectiveBegin(writer_, nullptr, stamp(now_)));
  const OTF2_TimeStamp end = advance_to(record.time);
  check_otf2((role == Role::kWindowFree ? OTF2_EvtWriter_RmaWinDestroy : OTF2_EvtWriter_RmaWinCreate)(writer_, nullptr,
                                                                                                      end, window));
  const OTF2_CollectiveOp operation = role == Role::kWindowFree       ? OTF2_COLLECTIVE_OP_DESTROY_HANDLE
                                      : role == Role::kWindowAllocate ? OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE
                                                                      : OTF2_COLLECTIVE_OP_CREATE_HANDLE;
  check_otf2(OTF2_EvtWriter_RmaCollectiveEnd(writer_, nullptr, end, operation, OTF2_RMA_SYNC_LEVEL_PROCESS, window,
                                             OTF2_UNDEFINED_UINT32, 0, 0));
}

void LocationWriter::finish(uint64_t last_seen) {
  if (open_) leave({.time = last_seen}, false);
  if (!remarks_.empty()) advance_to(remarks_.back().time);
}

}  // namespace mpitune
