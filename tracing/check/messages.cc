#include "tracing/check/messages.h"

namespace mpitune::trace_check {

std::string Messages::describe(const MessageEnd& end) const {
  return fmt::format("{} bytes from rank {} to rank {} with tag {} on {}", end.length, end.channel.sender,
                     end.channel.receiver, end.channel.tag,
                     definitions_.name(Sort::kCommunicator, end.channel.communicator));
}

// A program may use a new tag for every message, so idle queues are dropped, and with them who posted there.
Messages::Queue& Messages::queue_of(const MessageChannel& channel, uint64_t length) {
  if (queues_.size() >= sweep_at_) {
    std::erase_if(queues_, [](const auto& entry) { return entry.second.waiting.empty() && !entry.second.has_defect; });
    sweep_at_ = 2 * queues_.size() + kQueuesKept;
    has_swept_ = true;
  }
  const auto [entry, is_new] = queues_.try_emplace({channel, length});
  if (is_new) entry->second.has_several_posters = has_swept_;
  return entry->second;
}

// Where the order is unknown, all that can be asked is that each receive finds an earlier send of its length.
void Messages::seen(const MessageEnd& end) {
  if (known_unordered_.contains(end.channel)) pair_up(queue_of(end.channel, end.length), end);
}

void Messages::cancelled(MessageEnd send, Place place) {
  if (!known_unordered_.contains(send.channel)) return;
  send.is_send = false;
  send.place = place;
  seen(send);
  --matched_;
}

void Messages::in_turn(const MessageEnd& end) {
  if (known_unordered_.contains(end.channel)) return;
  Queue& queue = queue_of(end.channel, kAnyLength);
  auto& poster = queue.posters.at(end.is_send ? 0 : 1);
  queue.has_several_posters |= std::exchange(poster, end.poster).value_or(end.poster) != end.poster;
  queue.was_contended |= end.was_contended;
  pair_up(queue, end);
  if (queue.has_defect && queue.was_contended && queue.has_several_posters) unordered_.insert(end.channel);
}

void Messages::pair_up(Queue& queue, const MessageEnd& end) {
  while (!queue.waiting.empty() && queue.waiting.front().is_send != end.is_send) {
    const MessageEnd other = queue.waiting.front();
    if (other.length == end.length || open_receives_[end.channel.receiver] == 0) {
      queue.waiting.pop_front();
      return compare(queue, end.is_send ? end : other, end.is_send ? other : end);
    }
    --open_receives_[end.channel.receiver];
    ++taken_by_open_receives_;
    if (end.is_send) return;
    queue.waiting.pop_front();
  }
  queue.waiting.push_back(end);
}

void Messages::compare(Queue& queue, const MessageEnd& send, const MessageEnd& receive) {
  ++matched_;
  if (send.length != receive.length) {
    defects_.add(DefectKind::kMessage, receive.place, "receives {}, but its send at {} has {} bytes", describe(receive),
                 defects_.describe(send.place), send.length);
  } else if (receive.place.time < send.place.time) {
    defects_.add(DefectKind::kMessage, receive.place, "receives {} before its send at {}", describe(receive),
                 defects_.describe(send.place));
  } else {
    return;
  }
  queue.has_defect = true;
}

void Messages::finish(uint64_t declared_unmatched) {
  uint64_t unmatched = taken_by_open_receives_;
  const MessageEnd* first = nullptr;
  for (const auto& [key, queue] : queues_) {
    for (const MessageEnd& end : queue.waiting) {
      if (!end.is_send) {
        defects_.add(DefectKind::kMessage, end.place, "receives {}, which was never sent", describe(end));
        continue;
      }
      ++unmatched;
      if (first == nullptr || end.place.time < first->place.time) first = &end;
    }
  }
  if (unmatched == declared_unmatched) return;
  const std::string counts = fmt::format("sends with no receive: {}, declared: {}", unmatched, declared_unmatched);
  if (first == nullptr) return defects_.add(DefectKind::kMessage, "{}", counts);
  defects_.add(DefectKind::kMessage, first->place, "sends {}, which is never received ({})", describe(*first), counts);
}

}  // namespace mpitune::trace_check
