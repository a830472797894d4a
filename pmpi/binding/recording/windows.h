// The records of one-sided communication. They name a window by its communicator and the call that made it.
#pragma once

#include <vector>

#include "pmpi/binding/call.h"
#include "pmpi/binding/recording/communicators.h"
#include "pmpi/binding/state/windows.h"

namespace mpitune {

// `kind` is kWindowMade or kWindowFreed.
void record_window(const Call& call, RecordKind kind, const Window& window);
// `group` holds the world ranks of the call's group argument, if it has one.
void record_sync(const Call& call, Window& window, Sync step, int target, const std::vector<int>& group);
MPITUNE_HOT void record_flush(const Call& call, const Window& window, int target) {
  call.record(RecordKind::kWindowSync, journal_number(*window.communicator), target, static_cast<int>(window.made_by),
              0, 0);
}
// `request` is 0 for a call without one.
MPITUNE_HOT void record_access(const Call& call, const Window& window, int target, uint64_t bytes, uint64_t request) {
  call.record(RecordKind::kAccess, journal_number(*window.communicator), target, static_cast<int>(window.made_by),
              bytes, request);
  call.count_bytes(bytes);
  if (const Communicator& on = *window.communicator; on.world_ranks != nullptr && target >= 0 && target < on.peers)
    call.event_buffer().count_access(static_cast<size_t>(on.world_ranks[target]), bytes);
}

}  // namespace mpitune
