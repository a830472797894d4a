// Whether mpitune has followed all of this rank's communication. Once it has not, it never claims so again, and the
// checks that need a complete picture (deadlocks, unreceived messages, open requests) stay silent.
#pragma once

#include <atomic>
#include <exception>

namespace mpitune {

inline constinit std::atomic<bool> track_is_lost = false;

inline void lose_track() { track_is_lost = true; }
inline bool has_lost_track() { return track_is_lost; }

// Runs one step of mpitune's own. If it throws, as when memory runs out, the MPI call goes on without that step.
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
