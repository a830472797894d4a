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
MPITUNE_HOT Window* checked_window(const Call& call) {
  const Arguments& arguments = call.arguments();
  if (call.check(arguments.check_pointers())) return nullptr;
  const WindowEntry& entry = call.thread().windows[word_of(window_argument(arguments))];
  if (arguments.has(Kind::kWindow) && call.check(check_handle(entry.state, Kind::kWindow))) return nullptr;
  if (!entry.object || !arguments.has(Kind::kTarget)) return entry.object.get();
  const Violation violation = check_peer(arguments.peer(Kind::kTarget), arguments.get<int>(Kind::kTarget),
                                         entry.object->communicator->size, Kind::kTarget);
  return call.check(violation) ? nullptr : entry.object.get();
}

MPITUNE_HOT Violation check_access_arguments(const Call& call, const Window& window, int target, const Data& remote) {
  const Arguments& arguments = call.arguments();
  Thread& thread = call.thread();
  const bool gets = arguments.is(id::MPI_Get) || arguments.is(id::MPI_Rget);
  const bool has_origin = !arguments.has(Kind::kOp) || thread.operation(arguments).op != Op::kNoOp;
  const bool has_result = arguments.has(Kind::kRecvBuffer);
  const Data origin = has_origin ? thread.data(arguments, kSending) : remote;
  const Data result = has_result ? thread.data(arguments, kReceiving) : remote;
  Violation violation = check_data(origin, kSending);
  if (!violation && has_result) violation = check_data(result, kReceiving);
  if (!violation) violation = check_data(remote, kTargeted);
  if (!violation && arguments.has(Kind::kOp))
    violation = check_operation(thread.operation(arguments), remote, remote.type->accumulations);
  if (!violation && (origin.type != remote.type || origin.count != remote.count)) {
    violation =
        gets ? check_data_fits(remote, origin, Kind::kSendBuffer) : check_data_fits(origin, remote, Kind::kTargetType);
  }
  if (!violation && has_result) violation = check_data_fits(remote, result, Kind::kRecvBuffer);
  if (violation || window.extents.empty()) return violation;
  return check_window_bounds(remote, arguments.get<MPI_Aint>(Kind::kTargetDisp), window.extents[target].size,
                             window.extents[target].unit);
}

[[gnu::noinline]] void check_epoch_under_lock(Arguments arguments, Window& window, Sync step, int target) noexcept;

// These three report what is wrong with the call, and with its place in the window's epochs.
MPITUNE_HOT void check_epoch(const Call& call, Window& window, Sync step, int target) {
  if (!Epochs::is_routine(window.epochs_summary.load(std::memory_order_relaxed), step, target) && check_options.enabled)
    check_epoch_under_lock(call.arguments(), window, step, target);
}
void check_sync(const Call& call, Window& window, Sync step, int target);
MPITUNE_HOT void check_access(const Call& call, Window& window, int target, const Data& remote) {
  if (check_options.enabled) call.check(check_access_arguments(call, window, target, remote));
  check_epoch(call, window, call.arguments().has(Kind::kRequest) ? Sync::kRequestAccess : Sync::kAccess, target);
}

// After a synchronization has succeeded. `group` holds the world ranks of its group argument, if it has one.
void advance_epochs(Window& window, Sync step, int target, const std::vector<int>& group);

}  // namespace mpitune
