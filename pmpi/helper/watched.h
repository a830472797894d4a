// What a host's helper holds of each of its ranks.
#pragma once

#include <deque>
#include <list>

#include "common/channel.h"
#include "common/clock.h"
#include "platform/exit_watch.h"
#include "pmpi/helper/protocol.h"

namespace mpitune {

struct WatchedLane {
  explicit WatchedLane(Fd memory) : lane(std::move(memory)) {}
  Lane lane;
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
  RankNote note;
  RankState state;
  std::deque<WatchedLane> lanes;
  std::map<uint32_t, CommunicatorNote> communicators;
  bool note_changed = true;

  // A rank that has gone needs no order.
  void order(unsigned char what) const { static_cast<void>(!write(orders.fd(), &what, 1)); }
  [[nodiscard]] uint64_t progress_of(const WatchedLane& watched) const {
    return watched.lane.progress().get() + static_cast<uint64_t>(state.phase);
  }
  [[nodiscard]] std::vector<const Lane*> all_lanes() const {
    std::vector<const Lane*> plain;
    plain.reserve(lanes.size());
    for (const auto& watched : lanes) plain.push_back(&watched.lane);
    return plain;
  }
  [[nodiscard]] bool is_live() const { return greeted && note.fate == Fate::kRunning; }
};

}  // namespace mpitune
