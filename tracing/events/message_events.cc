#include "tracing/events/message_events.h"

#include "common/error.h"

namespace mpitune::events {

const LogEntry& MessageEvents::next_entry() {
  while (next_ < log_.size()) {
    const LogEntry& entry = log_.at(next_++);
    if (entry.kind < LogEntry::Kind::kSyncPoint) return entry;
  }
  throw Error("a journal changed while it was being read");
}

void MessageEvents::send(uint32_t thread, const Record& record) {
  const LogEntry& entry = next_entry();
  const auto on = context_.communicator(record.communicator);
  const bool is_kept = on && entry.state != LogEntry::State::kDropped;
  if (record.second != 0) requests_.open(record.second, {next_, true, is_kept});
  if (!is_kept) return;
  const At at = context_.at(thread, record);
  context_.emit(&RankReader::send, at,
                Message{.id = {context_.rank(), next_ - 1},
                        .sent_at = at.time,
                        .communicator = on.communicator,
                        .peer = record.peer,
                        .world_peer = entry.peer,
                        .tag = record.tag,
                        .bytes = record.first,
                        .request = record.second != 0 ? next_ : 0});
}

void MessageEvents::post(uint32_t thread, const Record& record) {
  const bool is_kept = next_entry().state != LogEntry::State::kDropped;
  requests_.open(record.second, {next_, false, is_kept});
  if (record.peer == kAny) for_any_source_.insert(next_);
  if (is_kept) context_.emit(&RankReader::post_receive, context_.at(thread, record), next_);
}

void MessageEvents::receive(uint32_t thread, const Record& record) {
  const LogEntry& entry = next_entry();
  const RequestId request = record.second != 0 ? requests_.close(record).value_or(OpenRequests::Request{}).index : 0;
  const auto on = context_.communicator(record.communicator);
  if (!on || entry.state != LogEntry::State::kKept) return;
  const auto sent_at = static_cast<Time>(entry.other_time);
  context_.clock().advance_to(record.time, sent_at + 1);
  context_.emit(&RankReader::receive, context_.at(thread, record),
                Message{.id = {entry.peer, entry.number},
                        .sent_at = sent_at,
                        .communicator = on.communicator,
                        .peer = record.peer,
                        .world_peer = entry.peer,
                        .tag = record.tag,
                        .bytes = entry.bytes,
                        .request = request,
                        .was_for_any_source = for_any_source_.erase(request) != 0});
}

// Nobody sees the end of a receive that is freed while it is active, so that request stays open.
void MessageEvents::end_request(uint32_t thread, const Record& record) {
  const auto request = requests_.close(record);
  if (!request || !request->is_in_stream || record.kind == RecordKind::kAbandoned) return;
  context_.emit(record.kind == RecordKind::kCancelled ? &RankReader::cancel : &RankReader::complete_send,
                context_.at(thread, record), request->index);
}

}  // namespace mpitune::events
