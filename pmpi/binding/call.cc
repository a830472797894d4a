#include "pmpi/binding/call.h"

#include <pthread.h>

#include "common/clock.h"
#include "pmpi/binding/validation.h"

namespace mpitune {
namespace {

std::atomic<Lifecycle*> watching = nullptr;
pthread_key_t lane_key;

struct ThreadState {
  bool inside = false;  // an MPI may call its own public functions, and a callback may too
  bool asked_for_lane = false;
  Lane* lane = nullptr;
};
thread_local ThreadState this_thread;

Lane* own_lane(Lifecycle& lifecycle) noexcept {
  if (std::exchange(this_thread.asked_for_lane, true)) return this_thread.lane;
  try {
    this_thread.lane = lifecycle.link().take_lane();
    pthread_setspecific(lane_key, this_thread.lane);
  } catch (const std::exception&) {
    // This thread goes unrecorded.
  }
  return this_thread.lane;
}

void return_lane(void* lane) noexcept {
  this_thread = {};
  try {
    if (Lifecycle* lifecycle = watching) lifecycle->link().give_back(static_cast<Lane*>(lane));
  } catch (const std::exception&) {
    // The lane stays unused.
  }
}

uint64_t bytes_of(int count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count > 0 && type != MPI_DATATYPE_NULL) PMPI_Type_size_x(type, &size);
  return static_cast<uint64_t>(std::max(count, 0)) * static_cast<uint64_t>(size);
}

// For one rank's block, or with `each` for all ranks'.
uint64_t bytes_of(const Side& side, bool each, const Communicator& communicator) {
  if (!side.counts) return bytes_of(side.count.value, side.type.value) * (each ? communicator.size : 1);
  uint64_t total = 0;
  for (int peer = each ? 0 : communicator.rank; peer < (each ? communicator.size : communicator.rank + 1); ++peer) {
    total += bytes_of(side.counts.value[peer], side.types ? side.types.value[peer] : side.type.value);
  }
  return total;
}

// The size of this rank's own contribution and of its result, as if nothing were in place.
std::pair<uint64_t, uint64_t> collective_bytes(const Arguments& call, const Communicator& communicator) {
  const Role role = call.role();
  const Shape shape = shape_of(role, communicator.rank, call.root.value);
  if (role == Role::kBroadcast) {
    const uint64_t bytes = bytes_of(call.send, false, communicator);
    return communicator.rank == call.root.value ? std::pair{bytes, uint64_t{0}} : std::pair{uint64_t{0}, bytes};
  }
  const bool send_from_recv = role == Role::kReduceScatter || call.send.buffer.value == MPI_IN_PLACE;
  const Side& sent = send_from_recv ? call.recv : call.send;
  const Side& received = call.recv.buffer.value == MPI_IN_PLACE ? call.send : call.recv;
  return {shape.sends ? bytes_of(sent, shape.sends_to_each || role == Role::kReduceScatter, communicator) : 0,
          shape.receives ? bytes_of(received, shape.receives_from_each, communicator) : 0};
}

bool is_collective_over_comm(Role role) {
  return is_collective(role) || role == Role::kNewCommunicator || makes_window(role);
}

}  // namespace

void start_watching(Lifecycle& lifecycle) {
  start_tracking(lifecycle.link());
  pthread_key_create(&lane_key, return_lane);
  this_thread = {.asked_for_lane = true, .lane = lifecycle.first_lane()};
  // A forked child shares the lanes, and must not write to them.
  pthread_atfork(nullptr, nullptr, stop_watching);
  watching = &lifecycle;
}

void stop_watching() { watching = nullptr; }
bool is_watching() { return watching != nullptr; }

Call::Call(const Arguments& arguments) noexcept : arguments_(arguments) {
  Lifecycle* const lifecycle = watching.load(std::memory_order_acquire);
  if (lifecycle == nullptr || this_thread.inside) return;
  watched_ = this_thread.inside = true;
  const Role role = arguments.role();
  if (arguments.comm) communicator_ = communicator_of(arguments.comm.value);
  if (lifecycle->settings().check != Check::kOff) validate(*lifecycle, arguments, communicator_);
  if (makes_window(role) && communicator_ != nullptr) announce_window_findings(*lifecycle, arguments, *communicator_);
  if (role == Role::kWindowFree && arguments.window_pointer.value != nullptr)
    freed_ = forget_window(*arguments.window_pointer.value);
  if (communicator_ != nullptr && is_collective_over_comm(role)) ++communicator_->collectives;
  lane_ = own_lane(*lifecycle);
  if (lane_ != nullptr) record_entry();
}

void Call::record_entry() {
  const uint32_t number = communicator_ != nullptr ? journal_number(*communicator_) : 0;
  const bool collective = communicator_ != nullptr && is_collective_over_comm(arguments_.role());
  Record record{.time = entered_ = lane_->now(),
                .kind = RecordKind::kEnter,
                .function = arguments_.function,
                .communicator = number,
                .peer = arguments_.root ? arguments_.root.value : kNoPeer,
                .first = reinterpret_cast<uintptr_t>(arguments_.caller),
                .second = collective ? communicator_->collectives : 0};
  lane_->append(record);
}

void Call::succeeded() noexcept {
  const Role role = arguments_.role();
  if (freed_) {
    leave_.communicator = journal_number(*freed_->communicator);
    leave_.second = freed_->made_by;
  }
  if (communicator_ == nullptr || !is_collective_over_comm(role)) return;
  if (role == Role::kNewCommunicator) return track_new_communicator(*arguments_.new_comm.value, *communicator_);
  leave_.communicator = lane_ != nullptr ? journal_number(*communicator_) : 0;
  if (makes_window(role)) {
    track_window(*arguments_.window_pointer.value, *communicator_);
    leave_.second = communicator_->collectives;
  } else if (leave_.communicator != 0) {
    // Only now are the types known to be valid, so that asking for their size cannot raise an error of its own.
    std::tie(leave_.first, leave_.second) = collective_bytes(arguments_, *communicator_);
  }
}

Call::~Call() {
  if (watched_) this_thread.inside = false;
  if (lane_ == nullptr) return;
  leave_.time = lane_->now();
  leave_.kind = RecordKind::kLeave;
  leave_.function = arguments_.function;
  lane_->append(leave_);
  lane_->find_site(SiteTally::key_of(reinterpret_cast<uintptr_t>(arguments_.caller), arguments_.function)).calls.add(1);
}

}  // namespace mpitune
