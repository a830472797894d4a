#include "pmpi/binding/state/requests.h"

#include <sched.h>

#include <atomic>
#include <unordered_map>
#include <vector>

#include "common/hash.h"
#include "pmpi/binding/state/tracking.h"

namespace mpitune {
namespace {

// An MPI uses its handles again, so an entry that has become empty is kept, and adding seldom allocates.
using RequestsByHandle = std::unordered_map<Word, std::vector<Request>>;

// Held for a few instructions, and almost never wanted by two threads.
struct alignas(64) Bucket {
  void lock() {
    while (held.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  void unlock() { held.store(false, std::memory_order_release); }

  std::atomic<bool> held = false;
  RequestsByHandle* requests = nullptr;  // never deleted, since exit handlers may call MPI
};
constinit std::array<Bucket, 1024> buckets;

Bucket& bucket_of(Word handle) { return buckets[(handle * kHashFactor) >> 54U]; }

// Other threads may have been given a handle again before the one that completed it has taken it out of the table.
constexpr size_t kMostOverlapping = 16;

// How many requests may share a handle. Beyond that, the older ones must have been completed by unwrapped calls.
size_t most_requests_beside(const Request& request) {
  constexpr size_t kMostSharing = 32768;
  const bool handle_is_its_own = request.function->persistent || (request.is_transfer() && request.receive);
  if (!handle_is_its_own) return kMostSharing;
  return has_several_threads() ? kMostOverlapping : 1;
}

// The calling thread's own request if there is one, and otherwise the oldest.
Request& choose_among(std::vector<Request>& requests, const Thread& taker) {
  const auto last = requests.rbegin() + static_cast<ptrdiff_t>(std::min(requests.size(), kMostOverlapping));
  const auto own = std::find_if(requests.rbegin(), last, [&](const Request& one) { return one.owner == &taker; });
  return own != last ? *own : requests.front();
}

}  // namespace

void add_request(Request request) noexcept {
  or_nothing([&] {
    Bucket& bucket = bucket_of(request.handle);
    const std::lock_guard held(bucket);
    if (bucket.requests == nullptr) bucket.requests = std::make_unique<RequestsByHandle>().release();
    std::vector<Request>& requests = (*bucket.requests)[request.handle];
    if (!requests.empty() &&
        requests.size() >= std::min(most_requests_beside(requests.back()), most_requests_beside(request))) {
      requests.clear();
      lose_track();
    }
    requests.push_back(std::move(request));
  });
}

std::optional<Request> take_request(Word handle, const Thread& taker, bool stays) noexcept {
  Bucket& bucket = bucket_of(handle);
  const std::lock_guard held(bucket);
  if (bucket.requests == nullptr) return std::nullopt;
  const auto entry = bucket.requests->find(handle);
  if (entry == bucket.requests->end() || entry->second.empty()) return std::nullopt;
  std::vector<Request>& requests = entry->second;
  Request& found = choose_among(requests, taker);
  if (stays && found.function->persistent) {
    Request copy = found;
    found.active = false;
    return copy;
  }
  if (&found != &requests.back()) std::swap(found, requests.back());
  Request taken = std::move(requests.back());
  requests.pop_back();
  return taken;
}

void for_each_request(const std::function<void(const Request&)>& visit) {
  for (Bucket& bucket : buckets) {
    const std::lock_guard held(bucket);
    if (bucket.requests == nullptr) continue;
    for (const auto& [handle, requests] : *bucket.requests) std::for_each(requests.begin(), requests.end(), visit);
  }
}

}  // namespace mpitune
