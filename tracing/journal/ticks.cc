#include "tracing/journal/ticks.h"

#include "common/files.h"

namespace mpitune {

bool counter_is_steady() {
  const std::string source = read_fact("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  return source == "tsc" || source == "arch_sys_counter";
}

}  // namespace mpitune
