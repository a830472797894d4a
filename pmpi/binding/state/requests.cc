#include "pmpi/binding/state/requests.h"

#include "pmpi/binding/state/tracking.h"

namespace mpitune {
namespace {

// Other threads may have been given a handle again before the one that completed it has taken it out of the table.
constexpr size_t kMostOverlapping = 16;

// Whether the MPI may have completed it at once, and given it the handle of all such requests.
bool may_share_handle(const Request& request) {
  return !request.function->persistent && !(request.is_transfer() && request.receive);
}

// How many requests may share a handle. Beyond that, the older ones must have been completed by unwrapped calls.
size_t most_requests_beside(const Request& request) {
  constexpr size_t kMostSharing = 32768;
  if (may_share_handle(request)) return kMostSharing;
  return has_several_threads() ? kMostOverlapping : 1;
}

RequestPointer take_from_bucket_of(const Thread& owner, Word handle, Thread& taker, uint64_t reuses) {
  LockedBucket bucket(handle, owner);
  Request** const link = bucket.find(handle, owner, reuses);
  return {link != nullptr ? std::exchange(*link, (*link)->next) : nullptr, {&taker}};
}

}  // namespace

void RecycleRequest::destroy(Request* request) noexcept { delete request; }

void find_shared_request_handle() { shared_request_handle = word_of(dlsym(RTLD_DEFAULT, "ompi_request_empty")); }

void LockedBucket::make_room_for(Request& request) noexcept {
  const Request* newest = first;
  while (newest != nullptr && newest->handle != request.handle) newest = newest->next;
  if (newest == nullptr) return;
  if (!is_shared_request(request.handle)) request.reuse = ++handle_reuses;
  request.sharing = newest->sharing + 1;
  const size_t most = std::min(most_requests_beside(*newest), most_requests_beside(request));
  if (request.sharing <= most) return;
  request.sharing = 1;  // older ones may have been taken since they were counted
  for (const Request* one = newest; one != nullptr; one = one->next)
    request.sharing += one->handle == request.handle ? 1 : 0;
  if (request.sharing <= most) return;
  for (Request** link = &first; *link != nullptr;) {
    if ((*link)->handle == request.handle) {
      if ((*link)->is_followed()) lose_track();
      delete std::exchange(*link, (*link)->next);
    } else {
      link = &(*link)->next;
    }
  }
  request.sharing = 1;
}

// Requests that may share a handle have ended alike, so among those the taker gets its own. The newest then stands in
// for that one, in case another thread's wait was for it.
Request** LockedBucket::search(Word handle, const Thread& taker, uint64_t reuses) noexcept {
  Request** newest = nullptr;
  size_t seen = 0;
  for (Request** link = &first; *link != nullptr && seen < kMostOverlapping; link = &(*link)->next) {
    const Request& request = **link;
    if (request.handle != handle || request.reuse > reuses) continue;
    if (newest == nullptr) newest = link;
    if (!may_share_handle(request)) break;
    if (request.owner == &taker) {
      (*newest)->reuse = request.reuse;
      return link;
    }
    ++seen;
  }
  return newest;
}

void add_request(Request request) noexcept {
  RequestPointer spare = spare_request(*this_thread);
  if (!spare) return lose_track();
  *spare = std::move(request);
  add_request(std::move(spare));
}

void add_unfollowed_request(Arguments arguments) noexcept {
  add_returned_request(arguments, {.owner = this_thread, .function = arguments.function, .site = arguments.caller});
}

RequestPointer take_request(Word handle, Thread& taker, uint64_t reuses) noexcept {
  RequestPointer taken = take_from_bucket_of(taker, handle, taker, reuses);
  if (taken || !is_shared_request(handle)) return taken;
  or_nothing([&] {
    for_each_thread([&](const Thread& owner) {
      if (!taken) taken = take_from_bucket_of(owner, handle, taker, reuses);
    });
  });
  return taken;
}

void for_each_request(const std::function<void(const Request&)>& visit) {
  for (std::atomic<Request*>& place : request_buckets) {
    if (place.load(std::memory_order_relaxed) == nullptr) continue;
    const LockedBucket bucket(place);
    for (const Request* request = bucket.first; request != nullptr; request = request->next) {
      if (request->is_followed()) visit(*request);
    }
  }
}

}  // namespace mpitune
