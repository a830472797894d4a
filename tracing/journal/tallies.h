// The running totals in an event buffer. They cover the whole run in bounded space, and the daemon reads them while
// the rank writes. All begin as zero bytes, and a table is filled from its start, so an unused part needs no memory.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <string_view>

#include "tracing/journal/record.h"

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

// One-sided accesses to one rank of MPI_COMM_WORLD.
struct AccessTally {
  Tally calls;
  Tally bytes;
};

// The calls from one site that may have waited for another rank, with one size class and communicator. It has every
// slow call and a few of the quick ones, which show how long the call takes when there is no wait.
struct WaitTally {
  Tally site;          // a SiteTally's key
  Tally communicator;  // its label
  Tally sort;          // as made by `sort_of`
  Tally calls;
  Tally ticks;
  Tally bytes;
  Tally shortest;  // in ticks
  Tally shortest_bytes;
  Tally peer;       // the rank of MPI_COMM_WORLD in most of the time, if there is such a rank; it may be kAny
  Tally peer_lead;  // by at least this many ticks over all other peers together

  static constexpr uint64_t sort_of(WaitKind kind, unsigned size_class) {
    return static_cast<uint64_t>(kind) << 8U | size_class;
  }
  [[nodiscard]] WaitKind kind() const { return static_cast<WaitKind>(sort.get() >> 8U); }
};

// The return addresses above a call site that lies in a library: the nearest few, and then the program's own.
struct CallersTally {
  Tally site;
  std::array<Tally, 6> nearest;
  Tally own;
};

// It is set before its entry is published. Of a longer text, the end is kept.
class TallyName {
 public:
  static constexpr size_t kLongest = 200;
  static std::string_view cut(std::string_view text) { return text.substr(std::max(text.size(), kLongest) - kLongest); }
  void set(std::string_view text) { size_ = static_cast<uint8_t>(cut(text).copy(bytes_.data(), kLongest)); }
  [[nodiscard]] std::string_view get() const { return {bytes_.data(), std::min<size_t>(size_, kLongest)}; }

 private:
  uint8_t size_;
  std::array<char, kLongest> bytes_;
};

// A stretch of the run that the program has marked with MPI_Pcontrol.
struct PhaseTally {
  TallyName name;
  Tally ticks;
  Tally mpi_ticks;
  Tally open_since;  // 0 while it is not under way
};

struct FileTally {
  TallyName name;
  Tally ticks;
  Tally accesses;
  Tally collective_accesses;
  Tally bytes_read;
  Tally bytes_written;
};

template <class Entry, size_t kCapacity>
class TallyTable {
 public:
  static constexpr size_t kMost = kCapacity;

  [[nodiscard]] std::span<Entry> used() { return {entries_.data(), size()}; }
  [[nodiscard]] std::span<const Entry> used() const { return {entries_.data(), size()}; }
  // Readers see the new entry once `fill` has returned. Null if the table is full.
  template <class Fill>
  Entry* add(Fill fill) {
    const size_t place = size();
    if (place == kCapacity) return nullptr;
    fill(entries_[place]);
    size_.store(place + 1, std::memory_order_release);
    return &entries_[place];
  }
  // For entries with a name. The last stands for all that find no room.
  Entry& named(std::string_view name) {
    for (Entry& entry : used()) {
      if (entry.name.get() == TallyName::cut(name)) return entry;
    }
    add([&](Entry& entry) { entry.name.set(size() + 1 < kCapacity ? name : "(others)"); });
    return used().back();
  }

 private:
  [[nodiscard]] size_t size() const { return std::min(size_.load(std::memory_order_acquire), kCapacity); }

  std::atomic<size_t> size_;
  std::array<Entry, kCapacity> entries_;
};

// What is counted for a rank as a whole, in its first event buffer. Its threads take a lock to write here.
struct RankTallies {
  PhaseTally pause;
  TallyTable<PhaseTally, 64> phases;
  TallyTable<FileTally, 64> files;
};

}  // namespace mpitune
