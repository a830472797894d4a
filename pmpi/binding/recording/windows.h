// The records of one-sided communication. They name a window by its communicator and the call that made it.
#pragma once

#include <vector>

#include "pmpi/binding/call.h"
#include "pmpi/binding/state/windows.h"

namespace mpitune {

// `kind` is kWindowMade or kWindowFreed.
void record_window(const Call& call, RecordKind kind, const Window& window);
// `group` holds the world ranks of the call's group argument, if it has one.
void record_sync(const Call& call, Window& window, Sync step, int target, const std::vector<int>& group);
// `request` is 0 for a call without one.
void record_access(const Call& call, const Window& window, int target, uint64_t bytes, uint64_t request);

}  // namespace mpitune
