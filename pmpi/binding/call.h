// One wrapped call, from the wrapper's entry to its return. A handler makes a Call, and then enters, forwards and
// leaves it. Every entry record gets its exit record, even if an exception passes through. On the fast path a Call
// takes no lock, allocates nothing and makes no system call.
#pragma once

#include <optional>

#include "common/text.h"
#include "pmpi/binding/admission.h"
#include "pmpi/binding/checking/error_handlers.h"
#include "pmpi/binding/checking/findings.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/checking/strict_calls.h"
#include "pmpi/binding/recording/calls.h"
#include "pmpi/binding/recording/waits.h"
#include "pmpi/binding/state/gate.h"
#include "pmpi/binding/state/tracking.h"
#include "tracing/journal/event_buffer.h"

namespace mpitune {

class Call {
 public:
  MPITUNE_HOT explicit Call(Arguments& arguments) : arguments_(arguments), thread_(this_thread) {
    if (arguments.is_plain || admit_quickly(arguments.caller, arguments.frame(), &Thread::epoch)) [[likely]] {
      if (thread_ == nullptr) __builtin_unreachable();
      event_buffer_ = thread_->event_buffer;
      thread_->outermost_frame = arguments.frame();
    } else {
      const Admission admission = admit(arguments);
      if (thread_ = admission.thread; thread_ == nullptr) return;
      event_buffer_ = admission.event_buffer;
      arguments.caller = admission.caller;
      arguments.next = admission.next;
    }
    arguments.is_plain ? thread_->depth.set(1) : thread_->depth.add(1);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  // A C++ error handler may throw through the MPI, and the call is then still open.
  MPITUNE_HOT ~Call() {
    if (thread_ == nullptr) return;
    if (site_ != nullptr) [[unlikely]] {
      event_buffer_->append({event_buffer_->now(), RecordKind::kLeave, function().id, 0, kNoPeer, kCallFailed});
      lose_track();
    }
    arguments_.is_plain ? thread_->depth.set(0) : thread_->depth.add(UINT64_MAX);
  }

  // Whether it is watched. Nothing else may be used if it is not.
  MPITUNE_HOT explicit operator bool() const { return thread_ != nullptr; }
  [[nodiscard]] MPITUNE_HOT const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] MPITUNE_HOT const Function& function() const { return *arguments_.function; }
  [[nodiscard]] MPITUNE_HOT Thread& thread() const { return *thread_; }
  [[nodiscard]] MPITUNE_HOT EventBuffer& event_buffer() const { return *event_buffer_; }
  [[nodiscard]] MPITUNE_HOT bool is_strict() const { return !arguments_.is_plain && check_options.is_strict; }

  // Reports the violation, if there is one, and returns whether there is.
  MPITUNE_HOT bool check(const Violation& violation) const {
    if (violation) [[unlikely]]
      report(arguments_, violation);
    return static_cast<bool>(violation);
  }

  MPITUNE_HOT void enter(uint32_t communicator = 0, int peer = kNoPeer, int tag = 0, uint64_t number = 0) {
    if (is_strict()) [[unlikely]]
      before_strict_call(arguments_, *thread_);
    site_ = &site();
    entered_ = time_ = event_buffer_->now();
    if (involves_others()) {
      if (thread_->polling) [[unlikely]]
        end_polling();
      if (!function().polls) event_buffer_->progress().add(1);
    }
    if (has_counters()) [[unlikely]]
      record_counters(*thread_, *event_buffer_, time_);
    record(RecordKind::kEnter, communicator, peer, tag, word_of(arguments_.caller), number);
  }
  // At the time of the entry, or once the MPI has returned, at that time.
  MPITUNE_HOT void record(RecordKind kind, uint32_t communicator, int peer, int tag, uint64_t first,
                          uint64_t second) const {
    record({0, kind, function().id, communicator, peer, tag, first, second});
  }
  MPITUNE_HOT void record(Record record) const {
    record.time = time_;
    event_buffer_->append(record);
  }
  MPITUNE_HOT void count_bytes(uint64_t bytes) const { site_->bytes.add(bytes); }

  // The call cannot return before `peer` of the communicator has done its part. It may be kAny.
  MPITUNE_HOT void depends_on(WaitKind kind, const Communicator& communicator, int peer, uint64_t bytes) const {
    if (may_wait(function())) dependence_.add(kind, communicator, peer, bytes);
  }

  // From the entry until the MPI returned. Two cores' counters may differ by a little.
  [[nodiscard]] MPITUNE_HOT uint64_t ticks() const { return std::max(time_, entered_) - entered_; }
  [[nodiscard]] MPITUNE_HOT int forward() {
    const int status = call_mpi();
    time_ = event_buffer_->now();
    return status;
  }
  MPITUNE_HOT int leave(int status, uint32_t communicator = 0, uint64_t sent = 0, uint64_t received = 0) {
    close(status != MPI_SUCCESS, communicator, sent, received);
    if (involves_others()) event_buffer_->progress().add(1);
    if (status != MPI_SUCCESS) [[unlikely]]
      after_failure(arguments_);
    if (is_strict() && status == MPI_SUCCESS) [[unlikely]]
      after_strict_call(arguments_, *thread_);
    return status;
  }
  // Enters, forwards and leaves a call that has no records of its own.
  MPITUNE_HOT int pass() {
    enter();
    return leave(forward());
  }
  // The same for a call that communicates, but whose arguments are too wrong to record what it does.
  MPITUNE_HOT int pass_invalid(const Violation& violation) {
    check(violation);
    const int status = pass();
    if (status == MPI_SUCCESS) lose_track();
    return status;
  }

  // Forwards a poll. Those that find nothing are counted without reading the clock, except the first of a run and 1
  // in 64. `found` tells whether this one did. If so, or if it failed, the call is left entered, for its records.
  template <class Found>
  MPITUNE_HOT std::optional<int> poll(uint32_t communicator, int peer, int tag, Found found) {
    constexpr uint64_t kSampled = 64;
    const bool folds = thread_->polling && recording_options.folds_polls;
    const bool timed = folds && event_buffer_->polls().get() % kSampled == 0;
    const uint64_t before = timed ? event_buffer_->now() : 0;
    if (!folds) enter(communicator, peer, tag);
    const int status = call_mpi();
    if (status != MPI_SUCCESS || found()) {
      if (folds) enter(communicator, peer, tag);
      if (!folds) time_ = event_buffer_->now();
      return status;
    }
    event_buffer_->polls().add(1);
    event_buffer_->polled().set(function().id);
    if (folds) {
      SiteTally& here = site();
      here.calls.add(1);
      if (timed) count_ticks(here, (event_buffer_->now() - before) * kSampled);

      ++thread_->polls_folded;
    } else {
      time_ = event_buffer_->now();
      close(false, 0, 0, 0);
      thread_->polling = true;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] MPITUNE_HOT int call_mpi() const {
    const int status = arguments_.forward();
    if (!arguments_.is_plain && thread_->deferred_error != MPI_SUCCESS) [[unlikely]]
      return finish_deferred_error(*thread_, status);
    return status;
  }
  [[nodiscard]] MPITUNE_HOT bool has_counters() const { return !arguments_.is_plain && thread_->counters != nullptr; }
  [[nodiscard]] MPITUNE_HOT bool involves_others() const { return function().role != Role::kLocal; }
  [[nodiscard]] MPITUNE_HOT SiteTally& site() const {
    const uint64_t key = SiteTally::key_of(word_of(arguments_.caller), function().id);
    SiteTally* const usual = event_buffer_->usual_site(key);
    return usual != nullptr ? *usual : find_site(*event_buffer_, key);
  }
  MPITUNE_HOT void end_polling() const {
    thread_->polling = false;
    if (thread_->polls_folded != 0)
      record({0, RecordKind::kPolls, static_cast<uint16_t>(event_buffer_->polled().get()), 0, kNoPeer, 0,
              std::exchange(thread_->polls_folded, 0)});
  }
  MPITUNE_HOT void count_ticks(SiteTally& site, uint64_t ticks) const {
    site.ticks.add(ticks);
    event_buffer_->ticks_in(group_of(function().role)).add(ticks);
  }

  MPITUNE_HOT void close(bool failed, uint32_t communicator, uint64_t sent, uint64_t received) {
    if (has_counters()) [[unlikely]]
      record_counters(*thread_, *event_buffer_, time_);
    record(RecordKind::kLeave, failed ? 0 : communicator, kNoPeer, failed ? kCallFailed : 0, sent, received);
    site_->calls.add(1);
    count_ticks(*site_, ticks());
    if (const uint64_t calls = site_->calls.get();
        involves_others() && (ticks() > event_buffer_->quick_ticks() || (calls & (calls - 1)) == 0)) [[unlikely]]
      examine_call(*event_buffer_, *site_, ticks(), failed ? Dependence() : dependence_);
    site_ = nullptr;
  }

  Arguments& arguments_;
  Thread* thread_;
  EventBuffer* event_buffer_ = nullptr;
  SiteTally* site_ = nullptr;  // while it is entered
  uint64_t entered_ = 0;
  uint64_t time_ = 0;
  mutable Dependence dependence_;
};

}  // namespace mpitune
