// Whether calls are watched, and whether a thread may take the fast path into one. Every call reads it, without a lock.
#pragma once

#include <atomic>
#include <cstdint>

namespace mpitune {

struct Gate {
  // A thread takes the fast path while its own copy equals this one.
  std::atomic<uint64_t> epoch = 1;
  // The addresses of the MPI's Fortran bindings. A call from there is attributed to their caller.
  uintptr_t fortran_first = 0;
  uintptr_t fortran_span = 0;
  std::atomic<bool> is_open = false;
};
inline constinit Gate gate;

// True from the end of MPI_Init to the end of MPI_Finalize, but never in a forked child.
inline bool is_watching() { return gate.is_open; }
// Sends each thread's next call through the slow path, where the thread learns what has changed.
inline void force_slow_path() { ++gate.epoch; }

}  // namespace mpitune
