#include "pmpi/binding/handlers/one_sided.h"

#include <optional>
#include <vector>

#include "pmpi/binding/handlers/collectives.h"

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

}  // namespace mpitune
