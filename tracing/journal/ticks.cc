#include "tracing/journal/ticks.h"

#include "common/files.h"

namespace mpitune {

bool counter_is_steady() {
  const std::string source = read_fact("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  return source == "tsc" || source == "arch_sys_counter";
}

uint64_t rough_ticks_in_microsecond([[maybe_unused]] bool from_counter) {
#if defined(__x86_64__)
  if (from_counter) return 2500;
#elif defined(__aarch64__)
  if (uint64_t hertz = 0; from_counter) {
    asm("mrs %0, cntfrq_el0" : "=r"(hertz));
    return hertz / 1000000 + 1;
  }
#endif
  return 1000;
}

}  // namespace mpitune
