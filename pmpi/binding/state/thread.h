// What each thread keeps for its own calls, so that the fast path needs no lock. A Thread is never destroyed.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "pmpi/binding/state/datatypes.h"
#include "pmpi/binding/state/windows.h"
#include "tracing/journal/event_buffer.h"

namespace mpitune {

class ThreadCounters;
struct Request;

// The requests that a call in progress was given, or the last one. The MPI overwrites the program's array, and the
// watchdog asks from another thread.
class SavedHandles {
 public:
  // Calls nest, so each has its own range of indices, and this returns the first. Nothing if memory has run out.
  MPITUNE_HOT std::optional<size_t> push(const MPI_Request* requests, size_t count) {
    if (top_ + count > handles_.size() && !grow(top_ + count)) return std::nullopt;
    for (size_t index = 0; index < count; ++index)
      std::atomic_ref(handles_[top_ + index]).store(word_of(requests[index]), std::memory_order_relaxed);
    first_.set(top_);
    count_.set(count);
    return std::exchange(top_, top_ + count);
  }
  void pop(size_t first) { top_ = first; }
  Word operator[](size_t index) const { return handles_[index]; }
  std::vector<Word> latest();

 private:
  MPITUNE_COLD bool grow(size_t size) noexcept;

  std::vector<Word> handles_;
  size_t top_ = 0;
  Tally first_;
  Tally count_;
  std::mutex lock_;
};

MPITUNE_HOT Data data_at(Word buffer, int64_t count, const Datatype* type) {
  return {buffer == word_of(MPI_IN_PLACE) ? BufferKind::kInPlace
          : buffer == 0                   ? BufferKind::kNull
                                          : BufferKind::kOrdinary,
          buffer, count, type};
}

struct Thread {
  uint64_t epoch = 0;        // while it equals the Gate's, calls take the fast path
  uint64_t plain_epoch = 0;  // the same, unless its calls have strict checks or counters
  EventBuffer* event_buffer = nullptr;
  ThreadCounters* counters = nullptr;
  Tally depth;
  Word outermost_frame = 0;          // the caller's stack pointer in its outermost call
  int deferred_error = MPI_SUCCESS;  // left by strict mode's error handler for the wrapper
  bool polling = false;              // the last call that involved other ranks was a poll that found nothing

  uint64_t polls_folded = 0;
  uint64_t last_request = 0;
  Request* spare_requests = nullptr;
  uint32_t spare_request_count = 0;
  bool has_fatal_truncation = false;  // strict mode finds the sender before it ends the job
  EventBuffer* own_buffer = nullptr;
  EventBuffer* unrecorded_buffer = nullptr;
  SavedHandles awaited;  // by waits and tests
  SavedHandles started;  // by MPI_Start and MPI_Startall
  Communicators::Cache communicators;
  Datatypes::Cache datatypes;
  Operations::Cache operations;
  Windows::Cache windows;
  // By depth of call. Another thread, or an error handler, may free a communicator while a call on it lasts.
  std::array<std::atomic<const Communicator*>, 4> in_use{};

  // Its object lives until the call returns. The entry itself may change once the call has gone to the MPI.
  MPITUNE_HOT const CommunicatorEntry& communicator(const Arguments& arguments) {
    const CommunicatorEntry& entry = communicators[word_of(arguments.get<MPI_Comm>(Kind::kComm))];
    if (entry.object)
      in_use[arguments.is_plain ? 1 : depth.get() % in_use.size()].store(entry.object.get(), std::memory_order_relaxed);
    return entry;
  }
  MPITUNE_HOT const Datatype& datatype(const Arguments& arguments, Kind kind) {
    return datatypes[word_of(arguments.get<MPI_Datatype>(kind))];
  }
  MPITUNE_HOT const Operation& operation(const Arguments& arguments) {
    return operations[word_of(arguments.get<MPI_Op>(Kind::kOp))];
  }
  // With a count of 0 the datatype may be any value, so the MPI is not asked about it.
  MPITUNE_HOT Data data(const Arguments& arguments, const Side& side, int64_t count, MPI_Datatype type) {
    constexpr Word kAnywhere = 4096;
    const Word buffer = arguments.has(side.buffer) ? arguments.get<Word>(side.buffer) : kAnywhere;
    return data_at(buffer, count, count > 0 ? &datatypes[word_of(type)] : &kNoDatatype);
  }
  MPITUNE_HOT Data data(const Arguments& arguments, const Side& side) {
    return data(arguments, side, arguments.has(side.count) ? arguments.count(side.count) : 1,
                arguments.get<MPI_Datatype>(side.type));
  }
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local Thread* this_thread = nullptr;

// Both set `this_thread`. With a null `event_buffer`, the thread gets a new one or that of a thread that has exited.
void take_main_thread(EventBuffer* event_buffer);
Thread& take_thread(EventBuffer* event_buffer);
// The one that initialized MPI.
bool is_main_thread(const Thread& thread);
bool has_several_threads();
void for_each_thread(const std::function<void(Thread&)>& visit);
// Closes the thread's open calls if `frame`, the stack pointer of a new call, shows that the program has left them.
void recover_from_longjmp(Thread& thread, Word frame);
// Keeps a communicator that the program has freed alive until no thread's call uses it.
void keep_while_in_use(std::shared_ptr<Communicator> freed);

}  // namespace mpitune
