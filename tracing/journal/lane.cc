#include "tracing/journal/lane.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common/clock.h"
#include "common/error.h"

namespace mpitune {

Lane::Lane(bool lossless, std::function<void()> on_stuck)
    : on_stuck_(std::move(on_stuck)),
      memory_(memfd_create("mpitune journal", MFD_CLOEXEC)),
      capacity_(lossless ? kFullRecords : kFlightRecords) {
  // Growing a file past this limit raises a signal that would kill the program.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes()) {
    throw Error("the limit on file size is too low for the journal");
  }
  if (!memory_ || ftruncate(memory_.get(), static_cast<off_t>(bytes())) != 0) throw_errno("no memory for the journal");
  map();
  shared_->lossless.store(lossless);
  adopt_this_thread();
}

Lane::Lane(Fd memory) : memory_(std::move(memory)) {
  capacity_ = (static_cast<uint64_t>(lseek(memory_.get(), 0, SEEK_END)) - sizeof(Shared)) / sizeof(Record);
  if (capacity_ != kFlightRecords && capacity_ != kFullRecords) throw Error("a journal of another release");
  map();
  memory_.reset();
}

Lane::~Lane() { munmap(shared_, bytes()); }

void Lane::map() {
  void* const start = mmap(nullptr, bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.get(), 0);
  if (start == MAP_FAILED) throw_errno("no memory for the journal");
  shared_ = static_cast<Shared*>(start);
  records_ = reinterpret_cast<Record*>(shared_ + 1);
}

void Lane::adopt_this_thread() { shared_->thread.store(static_cast<int>(syscall(SYS_gettid))); }

void Lane::wait_for_room() {
  constexpr double kStuck = 10;
  Stopwatch waited;
  // One slot stays free, since the reader takes the one after the last for half written.
  for (Backoff backoff(1e-3); is_lossless(); backoff.pause()) {
    room_until_ = consumed() + capacity_ - 1;
    if (written_ < room_until_) return;
    if (waited.seconds() < kStuck) continue;
    stop_waiting();
    on_stuck_();
  }
  room_until_ = UINT64_MAX;
}

Lane::Slice Lane::read(uint64_t from) const {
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

Total Lane::total(size_t function) const {
  const auto& sum = shared_->totals.at(function);
  return {sum.calls.load(std::memory_order_relaxed), sum.ns.load(std::memory_order_relaxed)};
}

}  // namespace mpitune
