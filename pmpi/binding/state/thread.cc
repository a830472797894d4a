#include "pmpi/binding/state/thread.h"

#include <pthread.h>

#include "pmpi/binding/checking/validation.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/interception/fortran.h"
#include "pmpi/binding/workarounds/yielding.h"
#include "pmpi/lifecycle/lifecycle.h"
#include "tracing/counters/papi.h"
#include "tracing/journal/open_call.h"

namespace mpitune {
namespace {

// A thread that exits leaves its state to the next, so that short-lived threads do not add up.
struct ThreadPool {
  std::mutex lock;
  std::deque<Thread> all;
  std::vector<Thread*> spare;
  std::atomic<size_t> size = 0;
  std::atomic<Thread*> last_to_enter = nullptr;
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

void give_back(void* state) noexcept {
  auto* const thread = static_cast<Thread*>(state);
  this_thread = nullptr;
  if (!watch.on) return;
  if (thread->depth.get() != 0) or_nothing([&] { close_abandoned_calls(*thread); });
  delete std::exchange(thread->counters, nullptr);
  thread->epoch = 0;
  for (EventBuffer* event_buffer : {thread->own_buffer, thread->side_buffer}) {
    if (event_buffer != nullptr) event_buffer->disown();
  }
  const std::lock_guard held(pool().lock);
  if (thread != pool().first) or_nothing([&] { pool().spare.push_back(thread); });
}

Thread& take_thread(EventBuffer* event_buffer) {
  const std::lock_guard held(pool().lock);
  if (pool().spare.empty()) {
    if (event_buffer == nullptr) event_buffer = &watch.lifecycle->link().add_event_buffer(true);
    Thread& fresh = pool().all.emplace_back();
    fresh.event_buffer = fresh.own_buffer = event_buffer;
    fresh.last_request = uint64_t{pool().size++} << 40U;
    pool().spare.push_back(&fresh);
    ++watch.epoch;
  }
  Thread& thread = *pool().spare.back();
  pool().spare.pop_back();
  for (EventBuffer* used : {thread.own_buffer, thread.side_buffer}) {
    if (used != nullptr) used->adopt_this_thread();
  }
  pthread_setspecific(pool().key, &thread);
  this_thread = &thread;
  thread.counters = watch.lifecycle->counters().start().release();
  return thread;
}

EventBuffer& side_buffer_of(Thread& thread) {
  if (thread.side_buffer == nullptr) thread.side_buffer = &watch.lifecycle->link().add_event_buffer(false);
  return *thread.side_buffer;
}

void follow_pause(Thread& thread) {
  EventBuffer* const wanted = watch.paused ? &side_buffer_of(thread) : thread.own_buffer;
  if (wanted == thread.event_buffer) return;
  thread.own_buffer->append(
      {thread.own_buffer->now(), wanted == thread.own_buffer ? RecordKind::kResume : RecordKind::kPause});
  thread.event_buffer = wanted;
  thread.polling = false;
  thread.polls_folded = 0;
}

// Returns whether this thread's later calls need the same look.
bool check_thread_level(const Arguments& arguments, Thread& thread) {
  if (!watch.checks || watch.thread_level == MPI_THREAD_MULTIPLE || pool().size < 2) return false;
  if (watch.thread_level != MPI_THREAD_SERIALIZED && &thread == pool().first) return false;
  if (arguments.function->role == Role::kLocal) return true;
  if (watch.thread_level != MPI_THREAD_SERIALIZED) {
    object(arguments,
           fmt::format("it is called from a second thread, but the thread level is {}",
                       watch.thread_level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED"));
    return false;
  }
  const Thread* const before = pool().last_to_enter.exchange(&thread);
  if (before != nullptr && before != &thread && before->depth.get() != 0)
    object(arguments, "another thread is inside MPI, but the thread level is MPI_THREAD_SERIALIZED");
  return true;
}

Admission admit_watched(Arguments& arguments) {
  Thread& thread = this_thread != nullptr ? *this_thread : take_thread(nullptr);
  const Origin origin = fortran_origin(arguments);
  if (thread.depth.get() != 0 && has_left_its_calls(thread, arguments.frame())) close_abandoned_calls(thread);
  const bool nested = thread.depth.get() != 0;
  if (!nested) thread.outermost_frame = arguments.frame();
  if (nested && (origin.is_incidental || is_inside_mpi(origin.caller))) return {};
  arguments.caller = origin.caller;
  if (const uint64_t epoch = watch.epoch; !nested && thread.epoch != epoch) {
    follow_pause(thread);
    const bool yields = tell_yield_policy(*arguments.function);
    if (!check_thread_level(arguments, thread) && !yields) thread.epoch = epoch;
  }
  return {&thread, origin.is_incidental ? &side_buffer_of(thread) : thread.event_buffer, origin.caller, origin.next};
}

}  // namespace

bool Awaited::grow(size_t size) noexcept {
  return or_nothing([&] {
    const std::lock_guard held(lock_);
    handles_.resize(2 * size);
    return true;
  });
}

std::vector<Word> Awaited::latest() {
  const std::lock_guard held(lock_);
  std::vector<Word> handles;
  for (size_t index = first_.get(); index < handles_.size() && handles.size() < count_.get(); ++index)
    handles.push_back(std::atomic_ref(handles_[index]).load(std::memory_order_relaxed));
  return handles;
}

Admission admit(Arguments arguments) noexcept {
  return or_nothing([&] {
    if (watch.on) return admit_watched(arguments);
    check_timing(arguments);
    return Admission();
  });
}

void start_watching() {
  pthread_key_create(&pool().key, give_back);
  pool().first = &take_thread(watch.lifecycle->first_event_buffer());
  // A forked child shares the event buffers, and must not write to them.
  pthread_atfork(nullptr, nullptr, [] {
    watch.checks = false;
    stop_watching();
  });
  start_yield_policy();
  watch.on = true;
}

void stop_watching() {
  watch.on = false;
  ++watch.epoch;
}

void for_each_thread(const std::function<void(Thread&)>& visit) {
  const std::lock_guard held(pool().lock);
  std::for_each(pool().all.begin(), pool().all.end(), visit);
}

bool has_several_threads() { return pool().size > 1; }

void keep_while_in_use(std::shared_ptr<Communicator> freed) {
  const std::lock_guard held(pool().lock);
  pool().freed_in_use.push_back(std::move(freed));
  std::erase_if(pool().freed_in_use, [](const std::shared_ptr<Communicator>& communicator) {
    return !any(pool().all, [&](const Thread& thread) { return has(thread.in_use, communicator.get()); });
  });
}

}  // namespace mpitune
