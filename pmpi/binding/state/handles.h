// What is known of each handle of one kind. A look-up never fails, and a thread that has met a handle finds it again
// without a lock. The latest freed handles are remembered, so that a use after free can be named.
#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <unordered_map>

#include "common/hash.h"
#include "pmpi/binding/abi.h"

namespace mpitune {

// `learn` describes a handle that no wrapped call has made. The lock is never held during a call to the MPI, which may
// hold its own while it calls back.
template <class Value, Value (*learn)(Word)>
class HandleTable {
 public:
  // Entries are used again but never deleted, so a thread's pointer to one cannot dangle.
  struct Entry {
    std::atomic<Word> handle = kNothing;
    Value value;
    uint64_t generation = 0;
  };

  class Cache {
   public:
    Cache() { entries_.fill(&nothing()); }
    MPITUNE_HOT Value& operator[](Word handle) {
      Entry* const entry = entries_[place_of(handle)];
      return entry->handle.load(std::memory_order_relaxed) == handle ? entry->value : miss(handle);
    }

   private:
    static size_t place_of(Word handle) { return (handle * kHashFactor) >> 57U; }
    // Two handles with the same hash share that slot and its neighbour.
    [[gnu::noinline]] Value& miss(Word handle) noexcept {
      Entry*& entry = entries_[place_of(handle)];
      std::swap(entry, entries_[place_of(handle) ^ 1U]);
      if (entry->handle != handle) entry = &table().find(handle);
      return entry->value;
    }
    std::array<Entry*, 128> entries_{};
  };

  static HandleTable& table() {
    static auto* const only = new HandleTable;
    return *only;
  }

  // A copy of an entry. It stays valid during a call to the MPI, in which another thread may be given the handle.
  struct Found {
    Word handle;
    Value value;
    uint64_t generation;

    // After the MPI has freed the handle.
    void retire() const { table().retire(handle, generation); }
  };
  static Found look_up(Word handle) noexcept {
    const Entry& entry = table().find(handle);
    return {handle, entry.value, entry.generation};
  }

  Entry& find(Word handle) noexcept {
    try {
      if (const std::lock_guard held(lock_); Entry* const known = find_locked(handle)) return *known;
      Value learnt = learn(handle);
      const std::lock_guard held(lock_);
      Entry* const known = find_locked(handle);
      return known != nullptr ? *known : put_locked(handle, std::move(learnt));
    } catch (const std::exception&) {
      return nothing();
    }
  }

  static void put(Word handle, Value value) {
    const std::lock_guard held(table().lock_);
    table().put_locked(handle, std::move(value));
  }

  // After the MPI has freed it, unless another thread has been given the handle since `generation` was read.
  void retire(Word handle, uint64_t generation) {
    constexpr size_t kRetiredKept = 1024;
    const std::lock_guard held(lock_);
    Entry* const entry = find_locked(handle);
    if (entry == nullptr || entry->generation != generation) return;
    entry->value = Value{.state = HandleState::kFreed};
    entry->generation = ++generations_;
    // An MPI most often gives out the handle that was freed last.
    if (!retired_.empty() && retired_.back().first == handle) retired_.pop_back();
    retired_.emplace_back(handle, entry->generation);
    if (retired_.size() <= kRetiredKept) return;
    const auto oldest = index_.find(retired_.front().first);
    if (oldest != index_.end() && oldest->second->generation == retired_.front().second) {
      oldest->second->handle = kNothing;
      spare_.push_back(oldest->second);
      index_.erase(oldest);
    }
    retired_.pop_front();
  }

  template <class Visit>
  void for_each(Visit visit) {
    const std::lock_guard held(lock_);
    for (const auto& [handle, entry] : index_) visit(entry->value);
  }

 private:
  static constexpr Word kNothing = ~Word{0} - 1;

  static Entry& nothing() {
    static auto* const entry = new Entry{.value = {.state = HandleState::kGarbage}};
    return *entry;
  }

  Entry* find_locked(Word handle) {
    const auto found = index_.find(handle);
    return found != index_.end() ? found->second : nullptr;
  }

  Entry& put_locked(Word handle, Value value) {
    if (spare_.empty()) spare_.push_back(&entries_.emplace_back());
    const auto [place, is_new] = index_.try_emplace(handle, spare_.back());
    if (is_new) spare_.pop_back();
    Entry& entry = *place->second;
    entry.value = std::move(value);
    entry.generation = ++generations_;
    entry.handle = handle;
    return entry;
  }

  std::mutex lock_;
  std::unordered_map<Word, Entry*> index_;
  std::deque<Entry> entries_;
  std::deque<Entry*> spare_;
  std::deque<std::pair<Word, uint64_t>> retired_;
  uint64_t generations_ = 0;
};

}  // namespace mpitune
