#include "pmpi/binding/state/thread.h"

#include <pthread.h>

#include <deque>

#include "common/text.h"
#include "pmpi/binding/services/journal_sink.h"
#include "pmpi/binding/state/gate.h"
#include "pmpi/binding/state/tracking.h"
#include "tracing/counters/papi.h"
#include "tracing/journal/event_buffer.h"
#include "tracing/journal/open_call.h"

namespace mpitune {
namespace {

// A thread that exits leaves its state to the next, so that short-lived threads do not add up.
struct ThreadPool {
  std::mutex lock;
  std::deque<Thread> all;
  std::vector<Thread*> spare;
  std::atomic<size_t> size = 0;
  Thread* first = nullptr;
  pthread_key_t key{};
  std::vector<std::shared_ptr<Communicator>> freed_in_use;
};

ThreadPool& pool() {
  static auto* const only = new ThreadPool;
  return *only;
}

// The program has left the thread's open calls by a longjmp, out of an error handler or a signal handler.
void close_abandoned_calls(Thread& thread) {
  lose_track();
  for (; thread.depth.get() != 0; thread.depth.add(UINT64_MAX)) {
    EventBuffer& event_buffer = *thread.event_buffer;
    const auto open = open_call(event_buffer.read_latest(EventBuffer::kFlightRecords).records);
    if (!open.empty())
      event_buffer.append({event_buffer.now(), RecordKind::kLeave, open[0].function, 0, kNoPeer, kCallFailed});
  }
  thread.awaited.pop(0);
}

// A call inside another lies deeper in the stack. Coroutines and signal handlers may have stacks of their own.
bool has_left_its_calls(const Thread& thread, Word frame) {
  pthread_attr_t attributes;
  if (frame < thread.outermost_frame || pthread_getattr_np(pthread_self(), &attributes) != 0) return false;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return thread.outermost_frame >= word_of(lowest) && frame < word_of(lowest) + size;
}

void release_thread(void* state) noexcept {
  auto* const thread = static_cast<Thread*>(state);
  this_thread = nullptr;
  if (!is_watching()) return;
  if (thread->depth.get() != 0) or_nothing([&] { close_abandoned_calls(*thread); });
  delete std::exchange(thread->counters, nullptr);
  thread->epoch = thread->plain_epoch = 0;
  for (EventBuffer* event_buffer : {thread->own_buffer, thread->unrecorded_buffer}) {
    if (event_buffer != nullptr) event_buffer->disown();
  }
  const std::lock_guard held(pool().lock);
  if (thread != pool().first) or_nothing([&] { pool().spare.push_back(thread); });
}

}  // namespace

bool SavedHandles::grow(size_t size) noexcept {
  return or_nothing([&] {
    const std::lock_guard held(lock_);
    handles_.resize(2 * size);
    return true;
  });
}

std::vector<Word> SavedHandles::latest() {
  const std::lock_guard held(lock_);
  std::vector<Word> handles;
  for (size_t index = first_.get(); index < handles_.size() && handles.size() < count_.get(); ++index)
    handles.push_back(std::atomic_ref(handles_[index]).load(std::memory_order_relaxed));
  return handles;
}

void take_main_thread(EventBuffer* event_buffer) {
  pthread_key_create(&pool().key, release_thread);
  pool().first = &take_thread(event_buffer);
}

Thread& take_thread(EventBuffer* event_buffer) {
  const std::lock_guard held(pool().lock);
  if (pool().spare.empty()) {
    if (event_buffer == nullptr) event_buffer = &journal_sink::add_event_buffer(true);
    Thread& fresh = pool().all.emplace_back();
    fresh.event_buffer = fresh.own_buffer = event_buffer;
    fresh.last_request = uint64_t{pool().size++} << 40U;
    pool().spare.push_back(&fresh);
    force_slow_path();
  }
  Thread& thread = *pool().spare.back();
  pool().spare.pop_back();
  for (EventBuffer* used : {thread.own_buffer, thread.unrecorded_buffer}) {
    if (used != nullptr) used->adopt_this_thread();
  }
  pthread_setspecific(pool().key, &thread);
  this_thread = &thread;
  thread.counters = journal_sink::start_counters();
  return thread;
}

bool is_main_thread(const Thread& thread) { return &thread == pool().first; }

bool has_several_threads() { return pool().size > 1; }

void for_each_thread(const std::function<void(Thread&)>& visit) {
  const std::lock_guard held(pool().lock);
  std::for_each(pool().all.begin(), pool().all.end(), visit);
}

void recover_from_longjmp(Thread& thread, Word frame) {
  if (thread.depth.get() != 0 && has_left_its_calls(thread, frame)) close_abandoned_calls(thread);
}

void keep_while_in_use(std::shared_ptr<Communicator> freed) {
  const std::lock_guard held(pool().lock);
  pool().freed_in_use.push_back(std::move(freed));
  std::erase_if(pool().freed_in_use, [](const std::shared_ptr<Communicator>& communicator) {
    return !any(pool().all, [&](const Thread& thread) { return has(thread.in_use, communicator.get()); });
  });
}

}  // namespace mpitune
