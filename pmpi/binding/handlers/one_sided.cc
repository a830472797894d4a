// Synchronisation of windows, and access to them.
#include "common/hash.h"
#include "pmpi/binding/handlers/collectives.h"
#include "pmpi/binding/handlers/plain.h"
#include "pmpi/lifecycle/lifecycle.h"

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

Violation check_target(const Arguments& arguments, const Window& window) {
  if (!arguments.has(Kind::kTarget)) return {};
  return check_peer(arguments.peer(Kind::kTarget), arguments.get<int>(Kind::kTarget), window.communicator->size,
                    Kind::kTarget);
}

Violation check_sync_arguments(const Arguments& arguments) {
  constexpr int kModes = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
  if (const int modes = arguments.has(Kind::kAssertion) ? arguments.get<int>(Kind::kAssertion) : 0;
      (modes & ~kModes) != 0)
    return {Rule::kAssertion, Kind::kAssertion, 0, modes};
  const int lock = arguments.has(Kind::kLockType) ? arguments.get<int>(Kind::kLockType) : MPI_LOCK_SHARED;
  return lock == MPI_LOCK_SHARED || lock == MPI_LOCK_EXCLUSIVE ? Violation()
                                                               : Violation{Rule::kLockType, Kind::kLockType, 0, lock};
}

std::vector<int> ranks_in_window(const std::vector<int>& world_ranks, const Communicator& communicator) {
  std::vector<int> sorted = world_ranks;
  std::sort(sorted.begin(), sorted.end());
  std::vector<int> ranks;
  for (int rank = 0; rank < communicator.size; ++rank) {
    if (communicator.world_ranks == nullptr ||
        std::binary_search(sorted.begin(), sorted.end(), communicator.world_ranks[rank]))
      ranks.push_back(rank);
  }
  return ranks;
}

// A group stands in the journal as a communicator that no message uses.
uint32_t number_of_group(Window& window, const std::vector<int>& world_ranks) {
  if (world_ranks.empty()) return 0;
  const std::string members = format_ranges(world_ranks);
  if (window.groups.size() > 256) window.groups.clear();
  uint32_t& number = window.groups[members];
  if (number == 0 || communicator_numbers - number >= kCommunicatorsFresh)
    watch.lifecycle->link().send(DefineCommunicator{
        {watch.lifecycle->rank(), number = ++communicator_numbers, stable_hash(members), "a group", members}});
  return number;
}

void record_sync(Call& call, Window& window, Sync step, int target) {
  const Arguments& arguments = call.arguments();
  const auto group =
      arguments.has(Kind::kGroup) ? world_ranks_of(arguments.get<MPI_Group>(Kind::kGroup)) : std::vector<int>();
  const std::lock_guard held(window.lock);
  window.epochs.take(step, target,
                     step == Sync::kStart ? ranks_in_window(group, *window.communicator) : std::vector<int>());
  uint32_t& numbered = step == Sync::kPost || step == Sync::kWait ? window.exposure_group : window.access_group;
  if (arguments.has(Kind::kGroup)) numbered = number_of_group(window, group);
  const bool has_group = step == Sync::kPost || step == Sync::kWait || step == Sync::kStart || step == Sync::kComplete;
  const bool exclusive = arguments.has(Kind::kLockType) && arguments.get<int>(Kind::kLockType) == MPI_LOCK_EXCLUSIVE;
  call.record(RecordKind::kWindowSync, journal_number(*window.communicator), target, static_cast<int>(window.made_by),
              exclusive ? 1 : 0, has_group ? numbered : 0);
}

Violation check_access(const Call& call, const Window& window, int target, const Data& remote) {
  const Arguments& arguments = call.arguments();
  Thread& thread = call.thread();
  const bool gets = arguments.is(id::MPI_Get) || arguments.is(id::MPI_Rget);
  const bool has_origin = !arguments.has(Kind::kOp) || thread.operation(arguments).op != Op::kNoOp;
  const Data origin = has_origin ? thread.data(arguments, kSending) : remote;
  const Data result = arguments.has(Kind::kRecvBuffer) ? thread.data(arguments, kReceiving) : remote;
  for (const Violation& violation :
       {check_data(origin, kSending), check_data(result, kReceiving), check_data(remote, kTargeted),
        arguments.has(Kind::kOp) ? check_operation(thread.operation(arguments), remote, remote.type->accumulations)
                                 : Violation(),
        gets ? check_ends(remote, origin, Kind::kSendBuffer) : check_ends(origin, remote, Kind::kTargetType),
        check_ends(remote, result, Kind::kRecvBuffer)}) {
    if (violation) return violation;
  }
  if (window.extents.empty()) return {};
  return check_reach(remote, arguments.get<MPI_Aint>(Kind::kTargetDisp), window.extents[target].size,
                     window.extents[target].unit);
}

// Null if the call is too wrong to be followed, or the window was made past the wrappers.
Window* window_of(const Call& call) {
  if (call.check(check_plainly(call.arguments(), call.thread()))) return nullptr;
  Window* const window = call.thread().windows[word_of(window_argument(call.arguments()))].object.get();
  return window != nullptr && !call.check(check_target(call.arguments(), *window)) ? window : nullptr;
}

}  // namespace

void check_epoch(const Call& call, Window& window, Sync step, int target) {
  if (!watch.checks) return;
  std::unique_lock held(window.lock);
  const char* const objection = window.epochs.objection(step, target);
  if (step == Sync::kAccess) window.epochs.take(step, target);
  held.unlock();
  if (objection != nullptr) or_nothing([&] { object(call.arguments(), objection); });
}

int handle_window_sync(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  Window* const window = window_of(call);
  const int target = arguments.has(Kind::kTarget) ? arguments.peer(Kind::kTarget) : kAny;
  if (window == nullptr || target == kNoPeer) return call.pass();
  const Sync step = sync_of(arguments);
  call.check(check_sync_arguments(arguments));
  check_epoch(call, *window, step, target);
  std::optional<int> status;
  if (arguments.function->polls) {
    status = call.poll(0, kNoPeer, 0, [&] { return *arguments.get<const int*>(Kind::kFlag) != 0; });
  } else if (arguments.is(id::MPI_Win_fence)) {
    status = Turn(call, *window->collectives, {{arguments.function->family}}).forward(call);
  } else {
    call.enter();
    status = call.forward();
  }
  if (status == MPI_SUCCESS) or_nothing([&] { record_sync(call, *window, step, target); });
  return status ? call.leave(*status) : MPI_SUCCESS;
}

int handle_window_access(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  Window* const window = window_of(call);
  const int target = arguments.peer(Kind::kTarget);
  if (window == nullptr || target == kNoPeer) return call.pass();
  const Data remote = call.thread().data(arguments, kTargeted);
  const bool has_request = arguments.has(Kind::kRequest);
  if (watch.checks) call.check(check_access(call, *window, target, remote));
  check_epoch(call, *window, has_request ? Sync::kRequestAccess : Sync::kAccess, target);
  const uint64_t number = has_request ? new_request_number(call.thread()) : 0;
  call.enter();
  call.record(RecordKind::kAccess, journal_number(*window->communicator), target, static_cast<int>(window->made_by),
              remote.bytes(), number);
  call.count_bytes(remote.bytes());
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
