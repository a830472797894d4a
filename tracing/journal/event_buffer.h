// One thread's ring of records and its running totals, in memory that it shares with the host's daemon. It needs no
// room in /dev/shm, and outlives a rank that is killed.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <span>
#include <vector>

#include "common/fd.h"
#include "common/hash.h"
#include "tracing/journal/last_words.h"
#include "tracing/journal/new_communicators.h"
#include "tracing/journal/record.h"
#include "tracing/journal/tallies.h"
#include "tracing/journal/ticks.h"

namespace mpitune {

constexpr size_t kMostFunctions = 1023;
constexpr size_t kSizeClasses = 65;  // class N holds the sizes of N bits
constexpr unsigned size_class_of(uint64_t bytes) { return bytes == 0 ? 0 : 64 - __builtin_clzll(bytes); }

class EventBuffer {
 public:
  static constexpr uint64_t kFlightRecords = 4096;
  static constexpr uint64_t kFullRecords = 65536;
  static constexpr size_t kHashedSites = 2048;

  using CallersTable = TallyTable<CallersTally, 512>;
  enum class Clock : uint8_t { kCounter, kMonotonic, kCoarse };
  struct Options {
    bool lossless = false;  // the writer waits for the reader rather than overwrite
    bool recorded = true;   // or else it only serves the watchdog, while MPI_Pcontrol has paused the thread's own
    bool coarse = false;    // the time is what the reader last told, which costs nothing
    uint32_t peers = 0;
    bool is_private = false;  // there is no reader, so it needs no descriptor
  };

  // For the writer. It calls `on_stuck` when it has waited for the reader in vain.
  explicit EventBuffer(
      Options options, std::function<void()> on_stuck = [] {});
  // For the reader.
  explicit EventBuffer(Fd memory);
  EventBuffer(const EventBuffer&) = delete;
  EventBuffer& operator=(const EventBuffer&) = delete;
  ~EventBuffer();

  // The hot path: no lock, allocation or system call.
  [[nodiscard]] uint64_t now() const {
    if (clock_ == Clock::kCounter) [[likely]]
      return read_ticks(true);
    return clock_ == Clock::kCoarse ? shared_->coarse_time.get() : read_ticks(false);
  }
  void append(const Record& record) {
    if (next_ == stop_) [[unlikely]]
      find_room();
    std::atomic_thread_fence(std::memory_order_release);  // a reader that sees part of this record must see it lapped
    *next_++ = record;
    shared_->written.store(shared_->written.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
  // Null if the site is not in its first place, or is new.
  SiteTally* usual_site(uint64_t key) {
    SiteTally& site = shared_->sites[place_of(key)];
    return site.key.get() == key ? &site : nullptr;
  }
  SiteTally& find_site(uint64_t key);
  void count_size(uint64_t bytes) { shared_->sizes[size_class_of(bytes)].add(1); }
  // The ticks of the calls that have returned.
  [[nodiscard]] Tally& ticks_in(CallGroup group) const { return shared_->group_ticks[static_cast<size_t>(group)]; }
  [[nodiscard]] uint64_t ticks_in_mpi() const;
  // A call that takes no longer than this has not waited to speak of. It is about a microsecond.
  [[nodiscard]] uint64_t quick_ticks() const { return quick_ticks_; }
  // Null if the table is full.
  WaitTally* find_wait(uint64_t site, uint64_t communicator, uint64_t sort);
  void count_access(size_t world_rank, uint64_t bytes) {
    if (world_rank >= peers_.size()) return;
    shared_->has_accesses.set(1);
    accesses_[world_rank].calls.add(1);
    accesses_[world_rank].bytes.add(bytes);
  }
  // Grows when a call that involves other ranks begins or ends, but not for polls that find nothing.
  [[nodiscard]] Tally& progress() const { return shared_->progress; }
  // Grows with each poll that finds nothing.
  [[nodiscard]] Tally& polls() const { return shared_->polls; }
  // The function of the latest such poll.
  [[nodiscard]] Tally& polled() const { return shared_->polled; }
  [[nodiscard]] std::span<PeerTally> peers() const { return peers_; }

  // A rank uses those of its first event buffer.
  [[nodiscard]] LastWords& last_words() const { return shared_->last_words; }

  [[nodiscard]] RankTallies& rank_tallies() const { return shared_->rank_tallies; }
  [[nodiscard]] NewCommunicators& new_communicators() const { return shared_->new_communicators; }
  [[nodiscard]] CallersTable& callers() const { return shared_->callers; }
  void adopt_this_thread();
  // No thread writes here for now.
  void disown() { shared_->thread.store(0); }
  Fd take_descriptor() { return std::move(memory_); }
  // Either side may call it. The writer overwrites from then on.
  void stop_waiting() { shared_->lossless.store(false); }

  struct Slice {
    uint64_t first = 0;  // how many records came before
    std::vector<Record> records;
  };
  // Those from number `from` on that have not been overwritten.
  [[nodiscard]] Slice read(uint64_t from) const;
  [[nodiscard]] Slice read_latest(uint64_t count) const { return read(written() - std::min(written(), count)); }
  // In place. It is safe while the event buffer is lossless, for a number from consumed() to before written().
  [[nodiscard]] const Record& record(uint64_t number) const { return records_[number & (capacity_ - 1)]; }
  void consume(uint64_t until) { shared_->consumed.store(until, std::memory_order_release); }
  // For a coarse event buffer, whose ticks are clock_ns.
  void tell_time() { shared_->coarse_time.set(clock_ns()); }
  [[nodiscard]] uint64_t written() const { return shared_->written.load(std::memory_order_acquire); }
  [[nodiscard]] uint64_t consumed() const { return shared_->consumed.load(std::memory_order_acquire); }
  [[nodiscard]] bool is_lossless() const { return shared_->lossless.load(); }
  [[nodiscard]] bool is_recorded() const { return shared_->recorded; }
  // Only kCounter's ticks are not clock_ns.
  [[nodiscard]] Clock clock() const { return clock_; }
  [[nodiscard]] int thread() const { return shared_->thread.load(); }
  [[nodiscard]] std::span<const SiteTally> sites() const { return shared_->sites; }
  [[nodiscard]] std::span<const WaitTally> waits() const { return shared_->waits.used(); }
  // By rank of MPI_COMM_WORLD. Empty if there has been no access.
  [[nodiscard]] std::span<const AccessTally> accesses() const {
    return {accesses_, shared_->has_accesses.get() != 0 ? peers_.size() : 0};
  }
  [[nodiscard]] std::span<const Tally> sizes() const { return shared_->sizes; }

 private:
  static constexpr size_t kMostWaits = 2048;

  struct Shared {
    alignas(128) std::atomic<uint64_t> written;
    Tally progress;
    Tally polls;
    Tally polled;
    std::array<Tally, kCallGroups> group_ticks;
    Tally has_accesses;
    alignas(128) std::atomic<uint64_t> consumed;
    Tally coarse_time;
    std::atomic<bool> lossless;
    std::atomic<int> thread;
    bool recorded;
    Clock clock;
    uint32_t peers;
    uint64_t capacity;
    alignas(128) std::array<SiteTally, kHashedSites + kMostFunctions + 1> sites;
    std::array<Tally, kSizeClasses> sizes;
    LastWords last_words;
    std::array<uint16_t, 2 * kMostWaits> wait_places;  // a hash table of 1 + the place in `waits`
    TallyTable<WaitTally, kMostWaits> waits;
    CallersTable callers;
    RankTallies rank_tallies;
    NewCommunicators new_communicators;
  };

  static size_t place_of(uint64_t key) { return (key * kHashFactor) >> 53U; }
  static size_t bytes_for(uint64_t capacity, uint32_t peers) {
    return sizeof(Shared) + capacity * sizeof(Record) + peers * (sizeof(PeerTally) + sizeof(AccessTally));
  }
  void map();
  void lay_out();
  [[gnu::cold]] void find_room();
  void wait_for_room();

  Shared* shared_ = nullptr;
  Record* records_ = nullptr;
  uint64_t capacity_ = 0;
  Record* next_ = nullptr;
  Record* stop_ = nullptr;  // at the end of the ring, or of what the reader has left free
  uint64_t room_until_ = 0;
  uint64_t quick_ticks_ = 0;
  std::span<PeerTally> peers_;
  AccessTally* accesses_ = nullptr;
  Clock clock_ = Clock::kMonotonic;
  size_t bytes_ = 0;
  std::function<void()> on_stuck_;
  Fd memory_;
};

}  // namespace mpitune
