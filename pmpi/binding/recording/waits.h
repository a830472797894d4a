// Tallies the calls that may have waited for another rank, so that the report can estimate waiting without a trace and
// without any message.
#pragma once

#include "pmpi/api/function.h"
#include "pmpi/binding/abi.h"
#include "pmpi/binding/state/communicators.h"
#include "tracing/journal/event_buffer.h"

namespace mpitune {

// Not a poll, nor a call that only starts or frees a request.
constexpr bool may_wait(const Function& function) {
  return !function.polls &&
         (!function.has(Kind::kRequest) || (function.role == Role::kCompletion && function.has(Kind::kStatus)));
}

// What a call cannot return without.
struct Dependence {
  WaitKind kind = WaitKind::kNone;
  int peer = kAny;  // in MPI_COMM_WORLD; kAny if there are several
  uint64_t communicator = 0;
  uint64_t bytes = 0;

  MPITUNE_HOT void add(WaitKind more, const Communicator& on, int rank, uint64_t more_bytes) {
    bytes += more_bytes;
    if (more < kind) return;
    const int world_rank = on.world_ranks != nullptr && rank >= 0 && rank < on.peers ? on.world_ranks[rank] : kAny;
    peer = more > kind || world_rank == peer ? world_rank : kAny;
    kind = more;
    communicator = on.label.load(std::memory_order_relaxed);
  }
};

// For a call that was slow, and for a few of each site's others. The site's totals include the call already.
[[gnu::noinline]] void examine_call(EventBuffer& event_buffer, const SiteTally& site, uint64_t ticks,
                                    Dependence dependence) noexcept;

}  // namespace mpitune
