// Pairs sends with receives as MPI does: first in, first out on each channel.
#pragma once

#include <list>
#include <map>
#include <set>
#include <tuple>

#include "tracing/check/definitions.h"

namespace mpitune::trace_check {

struct MessageChannel {
  Rank sender = 0;
  Rank receiver = 0;
  OTF2_CommRef communicator = 0;
  uint32_t tag = 0;

  bool operator<(const MessageChannel& other) const {
    return std::tie(sender, receiver, communicator, tag) <
           std::tie(other.sender, other.receiver, other.communicator, other.tag);
  }
};

// A send or a receive.
struct MessageEnd {
  bool is_send = false;
  MessageChannel channel;
  uint64_t length = 0;
  Place place;                  // where it was sent, or had arrived
  OTF2_LocationRef poster = 0;  // the thread that posted it
  bool was_contended = false;   // another thread of the rank was posting at the time
};

class Messages {
 public:
  // `unordered` has the channels on which threads overtook each other. A reading adds to it.
  Messages(const Definitions& definitions, Defects& defects, std::set<MessageChannel>& unordered)
      : definitions_(definitions), defects_(defects), unordered_(unordered), known_unordered_(unordered) {}

  // Every end is given twice: when its event is read, and when its turn comes in the order of posting.
  void seen(const MessageEnd& end);
  void in_turn(const MessageEnd& end);
  void cancelled(MessageEnd send, Place place);
  // A receive that never completes may still have taken a message, out of any channel into the rank.
  void receive_left_open(Rank rank) { ++open_receives_[rank]; }
  void finish(uint64_t declared_unmatched);
  [[nodiscard]] uint64_t matched() const { return matched_; }

 private:
  struct Queue {
    std::list<MessageEnd> waiting;  // all sends, or all receives
    std::array<std::optional<OTF2_LocationRef>, 2> posters;
    bool has_several_posters = false;
    bool was_contended = false;
    bool has_defect = false;
  };
  static constexpr uint64_t kAnyLength = UINT64_MAX;
  static constexpr size_t kQueuesKept = 1U << 16U;

  Queue& queue_of(const MessageChannel& channel, uint64_t length);
  void pair_up(Queue& queue, const MessageEnd& end);
  void compare(Queue& queue, const MessageEnd& send, const MessageEnd& receive);
  [[nodiscard]] std::string describe(const MessageEnd& end) const;

  const Definitions& definitions_;
  Defects& defects_;
  std::set<MessageChannel>& unordered_;
  const std::set<MessageChannel> known_unordered_;
  std::map<std::pair<MessageChannel, uint64_t>, Queue> queues_;
  size_t sweep_at_ = kQueuesKept;
  bool has_swept_ = false;
  std::map<Rank, uint64_t> open_receives_;
  uint64_t taken_by_open_receives_ = 0;
  uint64_t matched_ = 0;
};

}  // namespace mpitune::trace_check
