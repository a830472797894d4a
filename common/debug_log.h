// MPITUNE_DEBUG: each process of mpitune logs its decisions to the job's stderr, one line each. Logging never throws or
// changes errno, and formats nothing while it is off.
#pragma once

#include <fmt/format.h>

#include "common/environment.h"
#include "common/fields.h"

namespace mpitune {

enum class DebugLevel { kOff, kInfo, kDebug };
MPITUNE_ENUM_NAMES(DebugLevel, "off", "info", "debug")

// Who is writing. It is set once, before any other thread of mpitune's starts.
struct DebugSource {
  DebugLevel level = DebugLevel::kOff;
  std::string role;
  std::string host;
  int rank = -1;  // of the process, or of the rank that has started it; -1 for none
};
void start_debug_log(DebugSource source);
DebugLevel debug_level();

// A role of mpitune-helper takes its level, host and rank from the process that starts it, through its environment.
void pass_on_debug_log(Variables& environment);
void inherit_debug_log(const std::string& role);

// "mpitune: info 2025-01-31T12:00:00.123456Z node1 agent 3: TEXT"
std::string format_debug_line(const DebugSource& source, DebugLevel level, uint64_t wall_ns, std::string_view text);
void write_debug_line(DebugLevel level, std::string_view text);

template <class... Values>
void log_at(DebugLevel level, fmt::format_string<Values...> format, Values&&... values) noexcept {
  if (debug_level() < level) return;
  const int error = errno;
  try {
    write_debug_line(level, fmt::format(format, std::forward<Values>(values)...));
  } catch (const std::exception&) {
    // The log must not change what it describes.
  }
  errno = error;
}

// For a decision, with its reason.
template <class... Values>
void log_info(fmt::format_string<Values...> format, Values&&... values) {
  log_at<Values...>(DebugLevel::kInfo, format, std::forward<Values>(values)...);
}

// For the steps and messages that lead to it.
template <class... Values>
void log_debug(fmt::format_string<Values...> format, Values&&... values) {
  log_at<Values...>(DebugLevel::kDebug, format, std::forward<Values>(values)...);
}

}  // namespace mpitune
