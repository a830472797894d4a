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
#include "tracing/journal/record.h"
#include "tracing/journal/ticks.h"

namespace mpitune {

// A number that one thread writes and any may read.
class Tally {
 public:
  [[nodiscard]] uint64_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  void add(uint64_t more) { set(get() + more); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

// The calls of one function from one place. Where the table is full, the address is 0.
struct SiteTally {
  Tally key;  // 0 while unused
  Tally calls;
  Tally ticks;
  Tally bytes;

  static constexpr uint64_t key_of(uint64_t address, uint16_t function) { return address << 10U | (function + 1U); }
  [[nodiscard]] uint64_t address() const { return key.get() >> 10U; }
  [[nodiscard]] uint16_t function() const { return static_cast<uint16_t>((key.get() & 1023U) - 1); }
};

// The low half of the communicator's id, then the tag.
constexpr uint64_t envelope_of(uint64_t communicator, int tag) {
  return communicator << 32U | static_cast<uint32_t>(tag);
}
constexpr int tag_in(uint64_t envelope) { return static_cast<int>(static_cast<uint32_t>(envelope)); }

// Point-to-point messages to and from one rank of MPI_COMM_WORLD. The sums of their envelopes show which messages one
// side has sent and the other not received.
struct PeerTally {
  Tally sent;
  Tally sent_envelopes;
  Tally sent_bytes;
  Tally received;
  Tally received_envelopes;
};

constexpr size_t kMostFunctions = 1023;
constexpr size_t kSizeClasses = 65;  // class N holds the sizes of N bits

class EventBuffer {
 public:
  static constexpr uint64_t kFlightRecords = 4096;
  static constexpr uint64_t kFullRecords = 65536;
  static constexpr size_t kHashedSites = 2048;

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
    return clock_ == Clock::kCoarse ? shared_->coarse_time.get() : read_ticks(clock_ == Clock::kCounter);
  }
  void append(const Record& record) {
    if (written_ == room_until_) [[unlikely]]
      wait_for_room();
    std::atomic_thread_fence(std::memory_order_release);  // a reader that sees part of this record must see it lapped
    const uint64_t number = written_++;
    records_[number & (capacity_ - 1)] = record;
    shared_->written.store(number + 1, std::memory_order_release);
  }
  // Null if the site is not in its first place, or is new.
  SiteTally* usual_site(uint64_t key) {
    SiteTally& site = shared_->sites[place_of(key)];
    return site.key.get() == key ? &site : nullptr;
  }
  SiteTally& find_site(uint64_t key);
  void count_size(uint64_t bytes) { shared_->sizes[bytes == 0 ? 0 : 64 - __builtin_clzll(bytes)].add(1); }
  // Grows when a call that involves other ranks begins or ends, but not for polls that find nothing.
  [[nodiscard]] Tally& progress() const { return shared_->progress; }
  // Grows with each poll that finds nothing.
  [[nodiscard]] Tally& polls() const { return shared_->polls; }
  // The function of the latest such poll.
  [[nodiscard]] Tally& polled() const { return shared_->polled; }
  [[nodiscard]] std::span<PeerTally> peers() const { return peers_; }

  // A rank uses those of its first event buffer.
  [[nodiscard]] LastWords& last_words() const { return shared_->last_words; }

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
  [[nodiscard]] std::span<const Tally> sizes() const { return shared_->sizes; }

 private:
  struct Shared {
    alignas(128) std::atomic<uint64_t> written;
    Tally progress;
    Tally polls;
    Tally polled;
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
  };

  static size_t place_of(uint64_t key) { return (key * kHashFactor) >> 53U; }
  static size_t bytes_for(uint64_t capacity, uint32_t peers) {
    return sizeof(Shared) + capacity * sizeof(Record) + peers * sizeof(PeerTally);
  }
  void map();
  void lay_out();
  void wait_for_room();

  Shared* shared_ = nullptr;
  Record* records_ = nullptr;
  uint64_t capacity_ = 0;
  uint64_t written_ = 0;
  uint64_t room_until_ = 0;
  std::span<PeerTally> peers_;
  Clock clock_ = Clock::kMonotonic;
  size_t bytes_ = 0;
  std::function<void()> on_stuck_;
  Fd memory_;
};

}  // namespace mpitune
