// The numbers by which a rank's records name communicators. A number is defined to the daemon before its first use.
#pragma once

#include <atomic>

#include "pmpi/binding/call.h"

namespace mpitune {

// A number older than this many definitions is replaced. The daemon keeps twice as many.
constexpr uint32_t kCommunicatorsFresh = 4096;
inline std::atomic<uint32_t> communicator_numbers = 0;
[[gnu::noinline]] uint32_t define_in_journal(Communicator& communicator) noexcept;

// 0 for one that the trace cannot show.
MPITUNE_HOT uint32_t journal_number(Communicator& communicator) {
  const uint32_t number = communicator.number.load(std::memory_order_relaxed);
  return number != 0 && communicator_numbers.load(std::memory_order_relaxed) - number < kCommunicatorsFresh
             ? number
             : define_in_journal(communicator);
}

// `kind` is kCommunicatorMade or kCommunicatorFreed.
void record_communicator(const Call& call, RecordKind kind, Communicator& communicator);
void record_name(Communicator& communicator, const char* name);

}  // namespace mpitune
