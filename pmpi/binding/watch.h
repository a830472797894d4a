// What holds for all of a rank's calls.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

#include "pmpi/binding/arguments.h"

namespace mpitune {

class Lifecycle;

struct Watch {
  // It grows whenever threads must look again at how their calls are to be treated.
  std::atomic<uint64_t> epoch = 1;
  // The addresses among which the MPI's Fortran bindings lie.
  uintptr_t fortran_first = 0;
  uintptr_t fortran_span = 0;
  int highest_tag = INT32_MAX;
  bool checks = false;
  bool together = false;  // every rank has the library, so they may send each other messages
  bool strict = false;    // and they do, to compare their calls
  bool folds_polls = true;
  int thread_level = MPI_THREAD_MULTIPLE;
  std::atomic<bool> on = false;
  std::atomic<bool> paused = false;
  std::atomic<bool> finalizing = false;  // the program will make no more calls
  std::atomic<bool> lost_track = false;  // some messages may not have been counted
  std::atomic<int> sessions = 0;
  Lifecycle* lifecycle = nullptr;
};
inline constinit Watch watch;

inline void lose_track() { watch.lost_track = true; }

// Out of memory, the call goes on without this step.
template <class Step>
auto or_nothing(Step step) noexcept {
  try {
    return step();
  } catch (const std::exception&) {
    lose_track();
    return decltype(step())();
  }
}

}  // namespace mpitune
