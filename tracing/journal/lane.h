// One thread's ring of records, in memory that it shares with the host's helper. It needs no room in /dev/shm, and
// outlives a rank that is killed.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <vector>

#include "common/fd.h"
#include "tracing/journal/record.h"

namespace mpitune {

struct Total {
  uint64_t calls = 0;
  uint64_t ns = 0;
  MPITUNE_FIELDS(calls, ns)
};

constexpr size_t kMostFunctions = 1024;

class Lane {
 public:
  static constexpr uint64_t kFlightRecords = 4096;
  static constexpr uint64_t kFullRecords = 65536;

  // For the writer. With `lossless`, it waits for the reader rather than overwrite, until it finds the reader
  // stuck and calls `on_stuck`.
  explicit Lane(
      bool lossless, std::function<void()> on_stuck = [] {});
  // For the reader.
  explicit Lane(Fd memory);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  // The hot path: no lock, allocation or system call.
  void append(const Record& record) {
    if (written_ == room_until_) wait_for_room();
    records_[written_ & (capacity_ - 1)] = record;
    shared_->written.store(++written_, std::memory_order_release);
  }
  void count(uint16_t function, uint64_t ns) {
    for (auto [total, more] :
         {std::pair{&shared_->totals[function].calls, uint64_t{1}}, std::pair{&shared_->totals[function].ns, ns}}) {
      total->store(total->load(std::memory_order_relaxed) + more, std::memory_order_relaxed);
    }
  }
  void adopt_this_thread();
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
  void consume(uint64_t until) { shared_->consumed.store(until, std::memory_order_release); }
  [[nodiscard]] uint64_t written() const { return shared_->written.load(std::memory_order_acquire); }
  [[nodiscard]] uint64_t consumed() const { return shared_->consumed.load(std::memory_order_acquire); }
  [[nodiscard]] bool is_lossless() const { return shared_->lossless.load(); }
  [[nodiscard]] int thread() const { return shared_->thread.load(); }
  [[nodiscard]] Total total(size_t function) const;

 private:
  struct Shared {
    struct Sum {
      std::atomic<uint64_t> calls;
      std::atomic<uint64_t> ns;
    };
    alignas(128) std::atomic<uint64_t> written;
    alignas(128) std::atomic<uint64_t> consumed;
    std::atomic<bool> lossless;
    std::atomic<int> thread;
    alignas(128) std::array<Sum, kMostFunctions> totals;
  };

  void map();
  void wait_for_room();
  [[nodiscard]] size_t bytes() const { return sizeof(Shared) + capacity_ * sizeof(Record); }

  std::function<void()> on_stuck_;
  Fd memory_;
  uint64_t capacity_ = 0;
  Shared* shared_ = nullptr;
  Record* records_ = nullptr;
  uint64_t written_ = 0;
  uint64_t room_until_ = 0;
};

}  // namespace mpitune
