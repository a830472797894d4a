// The checks of one-sided communication: a window's memory, its epochs, and the bounds of each access.
#pragma once

#include <vector>

#include "pmpi/binding/call.h"
#include "pmpi/binding/state/windows.h"

namespace mpitune {

// Of a call that makes a window: what keeps it from being followed at all.
Violation check_window_communicator(const Arguments& arguments, Thread& thread);
Violation check_window_extent(const Arguments& arguments, const Window::Extent& own);
// A hash of what the info keys same_size and same_disp_unit promise, which must be equal on all ranks.
uint64_t hash_of_info_promises(const Arguments& arguments, const Window::Extent& extent);
// Learns every rank's extent, for the bounds check. All members call it, inside the call that made the window.
void gather_extents(const Arguments& arguments, Window& window, const Window::Extent& own) noexcept;

// Checks the window and the target rank. Null if the call is too wrong to be followed, or the window is not followed.
Window* checked_window(const Call& call);
// These three report what is wrong with the call, and with its place in the window's epochs.
void check_epoch(const Call& call, Window& window, Sync step, int target);
void check_sync(const Call& call, Window& window, Sync step, int target);
void check_access(const Call& call, Window& window, int target, const Data& remote);
// After a synchronization has succeeded. `group` holds the world ranks of its group argument, if it has one.
void advance_epochs(Window& window, Sync step, int target, const std::vector<int>& group);

}  // namespace mpitune
