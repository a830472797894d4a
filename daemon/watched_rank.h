// What a host's daemon holds of each of its ranks.
#pragma once

#include <deque>
#include <list>

#include "common/channel.h"
#include "common/clock.h"
#include "daemon/diagnosis/last_state.h"
#include "platform/exit_watch.h"
#include "protocol/messages.h"

namespace mpitune {

struct WatchedThread {
  explicit WatchedThread(Fd memory) : event_buffer(std::move(memory)) {}
  EventBuffer event_buffer;
  uint64_t seen = 0;  // its progress when the watchdog last looked
  Stopwatch still;
  double next_look = 1;  // in timeouts
  uint64_t polls_seen = 0;
  double polled_at = 0;  // when it was last seen to have polled in vain, and done nothing else

  // A thread that computes, and polls now and then, is not waiting.
  [[nodiscard]] bool is_polling() const { return now_seconds() - polled_at < 1.5; }
};

struct WatchedRank {
  Channel channel;
  Channel orders;
  pid_t pid = 0;
  std::optional<ExitWatch> exit;
  bool greeted = false;
  uint64_t hung_up_at = UINT64_MAX;  // the same for all whose channels one poll found closed
  RankMetadata metadata;
  RankState state;
  std::deque<WatchedThread> event_buffers;
  std::map<uint32_t, CommunicatorMetadata> communicators;
  std::map<uint64_t, std::string> communicator_names;  // by label; of the first few hundred
  std::vector<ActivitySample> activity;
  bool metadata_changed = true;
  UsageWatch usage;
  std::vector<pid_t> ancestors;
  bool has_two_mpis = false;
  LastState last;
  uint64_t kept_progress = 0;  // when `last.threads` were seen
  double keep_again_at = 0;    // the length of a wait, in seconds

  // A rank that has gone needs no order.
  void order(unsigned char what) const { static_cast<void>(!write(orders.fd(), &what, 1)); }
  [[nodiscard]] uint64_t progress_of(const WatchedThread& watched) const {
    return watched.event_buffer.progress().get() + static_cast<uint64_t>(state.phase);
  }
  [[nodiscard]] uint64_t progress() const {
    uint64_t sum = 0;
    for (const auto& watched : event_buffers) sum += progress_of(watched);
    return sum;
  }
  [[nodiscard]] LastWords* last_words() const {
    return event_buffers.empty() ? nullptr : &event_buffers[0].event_buffer.last_words();
  }
  [[nodiscard]] std::vector<const EventBuffer*> all_event_buffers() const {
    std::vector<const EventBuffer*> plain;
    plain.reserve(event_buffers.size());
    for (const auto& watched : event_buffers) plain.push_back(&watched.event_buffer);
    return plain;
  }
  [[nodiscard]] bool is_live() const { return greeted && metadata.exit_state == ExitState::kRunning; }
};

}  // namespace mpitune
