#include "tracing/otf2/message_events.h"

namespace mpitune {

const LogEntry& MessageEvents::next_entry() {
  while (next_ < log_.size()) {
    const LogEntry& entry = log_.at(next_++);
    if (entry.kind < LogEntry::Kind::kMeeting) return entry;
  }
  throw Error("a journal has changed while it was read");
}

void MessageEvents::send(EventStream& out, const Record& record) {
  const bool is_kept = next_entry().state != LogEntry::State::kDropped;
  const auto* on = is_kept ? references_.communicator(record.communicator) : nullptr;
  if (record.second != 0) requests_.open(record.second, {next_, true, on != nullptr});
  if (on == nullptr) return;
  const OTF2_TimeStamp time = clock_.at(record.time);
  if (record.second == 0)
    return out.put(OTF2_EvtWriter_MpiSend, time, record.peer, on->reference, record.tag, record.first);
  out.put(OTF2_EvtWriter_MpiIsend, time, record.peer, on->reference, record.tag, record.first, next_);
  ++open_;
}

void MessageEvents::post(EventStream& out, const Record& record) {
  const bool is_kept = next_entry().state != LogEntry::State::kDropped;
  requests_.open(record.second, {next_, false, is_kept});
  if (!is_kept) return;
  out.put(OTF2_EvtWriter_MpiIrecvRequest, clock_.at(record.time), next_);
  ++open_;
}

void MessageEvents::receive(EventStream& out, const Record& record) {
  const LogEntry& entry = next_entry();
  const auto request = record.second != 0 ? requests_.close(record) : std::nullopt;
  const auto* on = entry.state == LogEntry::State::kKept ? references_.communicator(record.communicator) : nullptr;
  if (on == nullptr) return;
  clock_.put_forward(record.time, static_cast<int64_t>(entry.other_time));
  const OTF2_TimeStamp time = clock_.at(record.time);
  if (!request) return out.put(OTF2_EvtWriter_MpiRecv, time, record.peer, on->reference, record.tag, record.first);
  out.put(OTF2_EvtWriter_MpiIrecv, time, record.peer, on->reference, record.tag, entry.bytes, request->index);
  --open_;
}

// OTF2 has no record for a receive that is freed while it is active, so that stays open.
void MessageEvents::end_request(EventStream& out, const Record& record) {
  const auto request = requests_.close(record);
  if (!request || !request->is_written || record.kind == RecordKind::kAbandoned) return;
  out.put(record.kind == RecordKind::kCancelled ? OTF2_EvtWriter_MpiRequestCancelled : OTF2_EvtWriter_MpiIsendComplete,
          clock_.at(record.time), request->index);
  --open_;
}

}  // namespace mpitune
