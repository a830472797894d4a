// The handlers of the calls that synchronize windows and access them.
#include <optional>
#include <vector>

#include "pmpi/binding/checking/windows.h"
#include "pmpi/binding/handlers/collectives.h"
#include "pmpi/binding/handlers/handlers.h"
#include "pmpi/binding/recording/windows.h"
#include "pmpi/binding/state/requests.h"
#include "pmpi/binding/state/windows.h"

namespace mpitune {
namespace {

Sync sync_of(const Arguments& arguments) {
  switch (arguments.function->id) {
    case id::MPI_Win_fence:
      return (arguments.get<int>(Kind::kAssertion) & MPI_MODE_NOSUCCEED) != 0 ? Sync::kLastFence : Sync::kFence;
    case id::MPI_Win_post:
      return Sync::kPost;
    case id::MPI_Win_wait:
    case id::MPI_Win_test:
      return Sync::kWait;
    case id::MPI_Win_start:
      return Sync::kStart;
    case id::MPI_Win_complete:
      return Sync::kComplete;
    case id::MPI_Win_lock:
      return Sync::kLock;
    case id::MPI_Win_unlock:
      return Sync::kUnlock;
    case id::MPI_Win_lock_all:
      return Sync::kLockAll;
    case id::MPI_Win_unlock_all:
      return Sync::kUnlockAll;
    case id::MPI_Win_flush:
    case id::MPI_Win_flush_local:
      return Sync::kFlush;
    case id::MPI_Win_flush_all:
    case id::MPI_Win_flush_local_all:
      return Sync::kFlushAll;
    default:
      return Sync::kOther;
  }
}

void finish_sync(const Call& call, Window& window, Sync step, int target) {
  const Arguments& arguments = call.arguments();
  const auto group =
      arguments.has(Kind::kGroup) ? world_ranks_of(arguments.get<MPI_Group>(Kind::kGroup)) : std::vector<int>();
  advance_epochs(window, step, target, group);
  record_sync(call, window, step, target, group);
}

}  // namespace

int handle_window_sync(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  Window* const window = checked_window(call);
  const int target = arguments.has(Kind::kTarget) ? arguments.peer(Kind::kTarget) : kAny;
  if (window == nullptr || target == kNoPeer) return call.pass();
  const Sync step = sync_of(arguments);
  check_sync(call, *window, step, target);
  std::optional<int> status;
  if (arguments.function->polls) {
    status = call.poll(0, kNoPeer, 0, [&] { return *arguments.get<const int*>(Kind::kFlag) != 0; });
  } else if (arguments.is(id::MPI_Win_fence)) {
    status = EnteredCollective(call, *window->collectives, {{arguments.function->family}}).forward(call);
  } else {
    call.enter();
    status = call.forward();
  }
  if (status == MPI_SUCCESS) or_nothing([&] { finish_sync(call, *window, step, target); });
  return status ? call.leave(*status) : MPI_SUCCESS;
}

int handle_window_access(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  Window* const window = checked_window(call);
  const int target = arguments.peer(Kind::kTarget);
  if (window == nullptr || target == kNoPeer) return call.pass();
  const Data remote = call.thread().data(arguments, kTargeted);
  const bool has_request = arguments.has(Kind::kRequest);
  check_access(call, *window, target, remote);
  const uint64_t number = has_request ? new_request_number(call.thread()) : 0;
  call.enter();
  record_access(call, *window, target, remote.bytes(), number);
  const int status = call.forward();
  if (status == MPI_SUCCESS && has_request) {
    add_returned_request(arguments, {0,
                                     &call.thread(),
                                     arguments.function,
                                     arguments.caller,
                                     window->communicator,
                                     true,
                                     number,
                                     {target},
                                     {},
                                     window->made_by});
  }
  return call.leave(status);
}

}  // namespace mpitune
