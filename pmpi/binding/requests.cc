#include "pmpi/binding/requests.h"

#include <sched.h>

#include "common/hash.h"

namespace mpitune {
namespace {

// Held for a few instructions, and almost never wanted by two threads.
struct alignas(64) Bucket {
  void lock() {
    while (held.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  void unlock() { held.store(false, std::memory_order_release); }

  std::atomic<bool> held = false;
  std::vector<Request>* requests = nullptr;  // never deleted, since exit handlers may call MPI
};
constinit std::array<Bucket, 1024> buckets;

Bucket& bucket_of(Word handle) { return buckets[(handle * kHashFactor) >> 54U]; }

}  // namespace

void add_request(Request request) noexcept {
  or_nothing([&] {
    Bucket& bucket = bucket_of(request.handle);
    const std::lock_guard held(bucket);
    if (bucket.requests == nullptr) bucket.requests = std::make_unique<std::vector<Request>>().release();
    bucket.requests->push_back(std::move(request));
  });
}

// The MPI may have given the handle to another thread already, so the taker's own request goes first.
std::optional<Request> take_request(Word handle, const Thread& taker, bool stays) noexcept {
  Bucket& bucket = bucket_of(handle);
  const std::lock_guard held(bucket);
  if (bucket.requests == nullptr) return std::nullopt;
  Request* found = nullptr;
  for (auto request = bucket.requests->rbegin(); request != bucket.requests->rend(); ++request) {
    if (request->handle != handle) continue;
    found = &*request;
    if (request->owner == &taker) break;
  }
  if (found == nullptr) return std::nullopt;
  if (stays && found->function->persistent) {
    Request copy = *found;
    found->active = false;
    return copy;
  }
  Request taken = std::move(*found);
  if (found != &bucket.requests->back()) *found = std::move(bucket.requests->back());
  bucket.requests->pop_back();
  return taken;
}

void for_each_request(const std::function<void(const Request&)>& visit) {
  for (Bucket& bucket : buckets) {
    const std::lock_guard held(bucket);
    if (bucket.requests != nullptr) std::for_each(bucket.requests->begin(), bucket.requests->end(), visit);
  }
}

}  // namespace mpitune
