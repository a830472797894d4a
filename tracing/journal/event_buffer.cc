#include "tracing/journal/event_buffer.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common/clock.h"
#include "common/error.h"

namespace mpitune {

EventBuffer::EventBuffer(Options options, std::function<void()> on_stuck)
    : capacity_(options.lossless ? kFullRecords : kFlightRecords),
      bytes_(bytes_for(capacity_, options.peers)),
      on_stuck_(std::move(on_stuck)),
      memory_(options.is_private ? -1 : memfd_create("mpitune journal", MFD_CLOEXEC)) {
  // Growing a file past this limit raises a signal that would kill the program.
  if (rlimit limit{}; memory_ && getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes_) {
    throw Error("the limit on file size is too low for the journal");
  }
  if (!options.is_private && (!memory_ || ftruncate(memory_.get(), static_cast<off_t>(bytes_)) != 0))
    throw_errno("no memory for the journal");
  map();
  shared_->lossless.store(options.lossless);
  shared_->recorded = options.recorded;
  shared_->clock = options.coarse ? Clock::kCoarse : counter_is_steady() ? Clock::kCounter : Clock::kMonotonic;
  shared_->peers = options.peers;
  shared_->capacity = capacity_;
  lay_out();
  tell_time();
  adopt_this_thread();
}

EventBuffer::EventBuffer(Fd memory) : memory_(std::move(memory)) {
  bytes_ = static_cast<size_t>(lseek(memory_.get(), 0, SEEK_END));
  if (bytes_ >= sizeof(Shared)) map();
  if (shared_ == nullptr || bytes_ != bytes_for(shared_->capacity, shared_->peers)) {
    if (shared_ != nullptr) munmap(shared_, bytes_);
    throw Error("the event buffer comes from another release of mpitune");
  }
  lay_out();
  memory_.reset();
}

EventBuffer::~EventBuffer() { munmap(shared_, bytes_); }

void EventBuffer::map() {
  void* const start = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, memory_ ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS,
                           memory_.get(), 0);
  if (start == MAP_FAILED) throw_errno("no memory for the journal");
  shared_ = static_cast<Shared*>(start);
}

void EventBuffer::lay_out() {
  capacity_ = shared_->capacity;
  clock_ = shared_->clock;
  records_ = reinterpret_cast<Record*>(shared_ + 1);
  peers_ = {reinterpret_cast<PeerTally*>(records_ + capacity_), shared_->peers};
  accesses_ = reinterpret_cast<AccessTally*>(peers_.data() + peers_.size());
  quick_ticks_ = rough_ticks_in_microsecond(clock_ == Clock::kCounter);
}

SiteTally& EventBuffer::find_site(uint64_t key) {
  constexpr size_t kMostTries = 16;
  for (size_t tried = 0; tried < kMostTries; ++tried) {
    SiteTally& site = shared_->sites[(place_of(key) + tried) % kHashedSites];
    if (site.key.get() == 0) site.key.set(key);
    if (site.key.get() == key) return site;
  }
  SiteTally& rest = shared_->sites[kHashedSites + (key & 1023U)];
  rest.key.set(key & 1023U);
  return rest;
}

WaitTally* EventBuffer::find_wait(uint64_t site, uint64_t communicator, uint64_t sort) {
  auto& places = shared_->wait_places;
  const uint64_t hash = (((site * kHashFactor) ^ communicator) + sort) * kHashFactor >> 48U;
  for (size_t slot = hash;; ++slot) {  // at least half of the slots are free
    uint16_t& place = places[slot % places.size()];
    if (place == 0) {
      return shared_->waits.add([&](WaitTally& fresh) {
        fresh.site.set(site);
        fresh.communicator.set(communicator);
        fresh.sort.set(sort);
        fresh.shortest.set(UINT64_MAX);
        place = static_cast<uint16_t>(waits().size() + 1);
      });
    }
    WaitTally& wait = shared_->waits.used()[place - 1];
    if (wait.site.get() == site && wait.communicator.get() == communicator && wait.sort.get() == sort) return &wait;
  }
}

uint64_t EventBuffer::ticks_in_mpi() const {
  uint64_t ticks = 0;
  for (const Tally& group : shared_->group_ticks) ticks += group.get();
  return ticks;
}

void EventBuffer::adopt_this_thread() { shared_->thread.store(static_cast<int>(syscall(SYS_gettid))); }

void EventBuffer::find_room() {
  if (written() == room_until_) wait_for_room();
  const uint64_t place = written() & (capacity_ - 1);
  next_ = records_ + place;
  stop_ = next_ + std::min(capacity_ - place, room_until_ - written());
}

void EventBuffer::wait_for_room() {
  constexpr double kStuck = 10;
  Stopwatch waited;
  // One slot stays free, since the reader takes the one after the last for half written.
  for (Backoff backoff(1e-3); is_lossless(); backoff.pause()) {
    room_until_ = consumed() + capacity_ - 1;
    if (written() < room_until_) return;
    if (waited.seconds() < kStuck) continue;
    stop_waiting();
    on_stuck_();
  }
  room_until_ = UINT64_MAX;
}

EventBuffer::Slice EventBuffer::read(uint64_t from) const {
  const auto oldest_intact = [this] { return std::max(written() + 1, capacity_) - capacity_; };
  Slice slice{.first = std::max(from, oldest_intact())};
  const uint64_t end = std::min(written(), slice.first + capacity_);
  slice.records.reserve(end - std::min(end, slice.first));
  for (uint64_t next = slice.first; next < end; ++next) slice.records.push_back(records_[next & (capacity_ - 1)]);
  // The writer may have lapped us meanwhile.
  std::atomic_thread_fence(std::memory_order_acquire);
  const uint64_t spoiled =
      std::min<uint64_t>(std::max(oldest_intact(), slice.first) - slice.first, slice.records.size());
  slice.records.erase(slice.records.begin(), slice.records.begin() + static_cast<ptrdiff_t>(spoiled));
  slice.first += spoiled;
  return slice;
}

}  // namespace mpitune
