// The program's open requests, by handle. Any thread may complete one, so all threads share the table, which has a
// lock for each of many buckets. None of its functions calls the MPI.
#pragma once

#include <sched.h>

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "common/hash.h"
#include "pmpi/binding/state/thread.h"

namespace mpitune {

struct Payload;

// The envelope and size of what a call sends, or of what it receives. It is false if there is no message.
struct MessageInfo {
  int peer = kNoPeer;
  int tag = 0;
  uint64_t bytes = 0;

  MPITUNE_HOT explicit operator bool() const { return peer != kNoPeer; }
};

MPITUNE_HOT MessageInfo message_in(const MPI_Status& status) {
  return {neutral_peer(status.MPI_SOURCE), status.MPI_TAG, bytes_in(status)};
}

struct Request {
  Word handle = 0;
  const Thread* owner = nullptr;
  const Function* function = nullptr;
  const void* site = nullptr;
  std::shared_ptr<Communicator> communicator;  // null if it is not followed
  uint64_t number = 0;                         // in the records; a receive beside a send has the next
  MessageInfo send;                            // of a collective: the root and the bytes
  MessageInfo receive;
  uint64_t collective = 0;                 // the number of its call, its init call, or the call which made its window
  std::shared_ptr<const Payload> payload;  // in strict mode, while it is needed
  bool active = false;
  bool may_be_cancelled = false;
  uint32_t sharing = 0;     // at most so many requests had its handle when it was added
  uint64_t reuse = 0;       // its number among the reuses of handles; 0 if no other had its handle
  Request* next = nullptr;  // in its bucket, or among a thread's spare ones

  [[nodiscard]] bool is_followed() const { return communicator != nullptr; }
  [[nodiscard]] bool is_transfer() const { return function->role == Role::kPointToPoint; }
};

// A request that is out of the table goes back to its thread's spare ones. It keeps its hold on the communicator, which
// the next user most likely wants too: counting references would make threads share a cache line.
struct RecycleRequest {
  Thread* thread = nullptr;

  MPITUNE_HOT void operator()(Request* request) const noexcept {
    constexpr uint32_t kMostSpare = 1024;
    if (request->payload || thread->spare_request_count == kMostSpare) [[unlikely]]
      return destroy(request);
    request->next = std::exchange(thread->spare_requests, request);
    ++thread->spare_request_count;
  }
  [[gnu::noinline]] static void destroy(Request* request) noexcept;
};
using RequestPointer = std::unique_ptr<Request, RecycleRequest>;

// Null if memory has run out. Its members have old values, but for the payload.
MPITUNE_HOT RequestPointer spare_request(Thread& thread) {
  if (thread.spare_requests == nullptr) [[unlikely]]
    return {new (std::nothrow) Request, {&thread}};
  --thread.spare_request_count;
  return {std::exchange(thread.spare_requests, thread.spare_requests->next), {&thread}};
}

// Handles are not unique: an MPI gives one to all the requests that it has completed at once. Those of different
// threads are kept apart where that handle is known, so that the threads do not share its bucket.
inline constinit Word shared_request_handle = 0;
void find_shared_request_handle();

MPITUNE_HOT bool is_shared_request(Word handle) {
  // The top two bits of an MPICH handle are 1 for a built-in object.
  return std::is_pointer_v<MPI_Request> ? handle == shared_request_handle : static_cast<uint32_t>(handle) >> 30U == 1;
}

// The MPI frees a handle inside a wait, and may give it to another thread before the wait has taken the old request out
// of the table. Such reuses are numbered. A wait reads the count before it goes to the MPI, and its own request is then
// the newest one that does not come from a later reuse.
alignas(64) inline constinit std::atomic<uint64_t> handle_reuses = 0;

MPITUNE_HOT uint64_t reuses_so_far() { return handle_reuses.load(std::memory_order_relaxed); }

// Each is a list, the newest first. Only the pages that are used take memory.
inline constinit std::array<std::atomic<Request*>, 32768> request_buckets{};

// Holds one bucket's lock, which is for a few instructions, and almost never wanted by two threads.
class LockedBucket {
 public:
  MPITUNE_HOT explicit LockedBucket(std::atomic<Request*>& bucket) : bucket_(bucket) {
    while ((first = bucket.exchange(held(), std::memory_order_acquire)) == held()) [[unlikely]] sched_yield();
  }
  MPITUNE_HOT LockedBucket(Word handle, const Thread& owner)
      : LockedBucket(
            request_buckets[(handle + (is_shared_request(handle) ? word_of(&owner) : 0)) * kHashFactor >> 49U]) {}
  LockedBucket(const LockedBucket&) = delete;
  LockedBucket& operator=(const LockedBucket&) = delete;
  MPITUNE_HOT ~LockedBucket() { bucket_.store(first, std::memory_order_release); }

  // The pointer to the request that had this handle when the count of reuses was `reuses`. Null if there is none.
  MPITUNE_HOT Request** find(Word handle, const Thread& taker, uint64_t reuses = reuses_so_far()) {
    const bool is_first = first != nullptr && first->handle == handle && first->owner == &taker;
    return is_first && first->reuse <= reuses ? &first : search(handle, taker, reuses);
  }
  // Numbers a reuse, counts the requests that have the same handle, and drops those that cannot be open any more.
  [[gnu::noinline]] void make_room_for(Request& request) noexcept;

  Request* first = nullptr;

 private:
  static Request* held() { return from_word<Request*>(1); }
  [[gnu::noinline]] Request** search(Word handle, const Thread& taker, uint64_t reuses) noexcept;

  std::atomic<Request*>& bucket_;
};

MPITUNE_HOT void add_request(RequestPointer request) {
  LockedBucket bucket(request->handle, *request->owner);
  request->sharing = 1;
  request->reuse = 0;
  if (bucket.first != nullptr) bucket.make_room_for(*request);
  request->next = bucket.first;
  bucket.first = request.release();
}
[[gnu::noinline]] void add_request(Request request) noexcept;

MPITUNE_HOT Word returned_request(const Arguments& arguments) {
  return word_of(*arguments.get<MPI_Request*>(Kind::kRequest));
}
MPITUNE_HOT void add_returned_request(const Arguments& arguments, Request&& request) {
  request.handle = returned_request(arguments);
  add_request(std::move(request));
}

// For a call that has succeeded and has returned a request whose end leaves no record, such as a generalized one.
// The wait for it must find it in the table, or else it would take another thread's request with the same handle.
[[gnu::noinline]] void add_unfollowed_request(Arguments arguments) noexcept;

// Takes it out of the table. Null if the handle is not there.
[[gnu::noinline]] RequestPointer take_request(Word handle, Thread& taker, uint64_t reuses = reuses_so_far()) noexcept;

// A request that a wait or a test has completed.
struct CompletedRequest {
  const Request* request = nullptr;  // null if it is unknown, or was not active
  RequestPointer taken;              // null for a persistent one, which stays in the table
};

// `reuses` was read before the call went to the MPI. `stays` is whether the program still has the handle.
MPITUNE_HOT CompletedRequest complete_request(Word handle, Thread& taker, uint64_t reuses, bool stays) {
  RequestPointer taken;
  {
    LockedBucket bucket(handle, taker);
    if (Request** const link = bucket.find(handle, taker, reuses)) [[likely]] {
      Request* const found = *link;
      if (stays && found->function->persistent) return {std::exchange(found->active, false) ? found : nullptr};
      *link = found->next;
      return {found->active ? found : nullptr, {found, {&taker}}};
    }
  }
  if (is_shared_request(handle)) taken = take_request(handle, taker);
  const Request* const found = taken && taken->active ? taken.get() : nullptr;
  return {found, std::move(taken)};
}

// Those that are followed.
void for_each_request(const std::function<void(const Request&)>& visit);

MPITUNE_HOT uint64_t new_request_number(Thread& thread) { return thread.last_request += 2; }

}  // namespace mpitune
