#include "common/debug_log.h"

#include <array>
#include <ctime>

#include "common/clock.h"
#include "common/log.h"

namespace mpitune {
namespace {

constexpr const char* kInheritedSource = "_MPITUNE_DEBUG_SOURCE";

// Never destroyed: exit handlers and other threads log to the last.
DebugSource& own_source() {
  static auto* const source = new DebugSource;
  return *source;
}

}  // namespace

void start_debug_log(DebugSource source) { own_source() = std::move(source); }

DebugLevel debug_level() { return own_source().level; }

void pass_on_debug_log(Variables& environment) {
  const DebugSource& source = own_source();
  environment.erase(kInheritedSource);
  if (source.level != DebugLevel::kOff)
    environment[kInheritedSource] = fmt::format("{} {} {}", name_of(source.level), source.rank + 1, source.host);
}

void inherit_debug_log(const std::string& role) {
  const Strings words = split(value_of(current_environment(), kInheritedSource), " ");
  if (words.size() < 3) return;
  start_debug_log({enum_named<DebugLevel>(words[0]).value_or(DebugLevel::kOff), role, words[2],
                   static_cast<int>(parse_integer(words[1]).value_or(0)) - 1});
}

std::string format_debug_line(const DebugSource& source, DebugLevel level, uint64_t wall_ns, std::string_view text) {
  constexpr uint64_t kSecond = 1'000'000'000;
  const auto seconds = static_cast<time_t>(wall_ns / kSecond);
  tm utc{};
  gmtime_r(&seconds, &utc);
  std::array<char, 64> time{};
  strftime(time.data(), time.size(), "%FT%T", &utc);
  return printable(fmt::format("mpitune: {} {}.{:06}Z {} {}{}: {}", name_of(level), time.data(),
                               wall_ns % kSecond / 1000, source.host, source.role,
                               source.rank < 0 ? "" : fmt::format(" {}", source.rank), text)) +
         "\n";
}

void write_debug_line(DebugLevel level, std::string_view text) {
  print_to_stderr(format_debug_line(own_source(), level, clock_ns(CLOCK_REALTIME), text));
}

}  // namespace mpitune
