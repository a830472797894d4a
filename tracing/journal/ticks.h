// The hot path's clock. It is the processor's counter where the kernel itself trusts that, and clock_ns elsewhere.
#pragma once

#include "common/clock.h"

namespace mpitune {

// The same answer for every process of a host.
bool counter_is_steady();

// Right within a factor of two, without measuring.
uint64_t rough_ticks_in_microsecond(bool from_counter);

inline uint64_t read_ticks([[maybe_unused]] bool from_counter) {
#if defined(__x86_64__)
  if (from_counter) [[likely]]
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  if (uint64_t ticks = 0; from_counter) {
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
  }
#endif
  return clock_ns();
}

}  // namespace mpitune
