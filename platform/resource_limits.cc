#include "platform/resource_limits.h"

#include <sys/resource.h>

#include <algorithm>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "common/text.h"

namespace mpitune {
namespace {

uint64_t soft_limit(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ? ResourceLimits::kNone : limit.rlim_cur;
}

std::string descriptor_limit(const ResourceLimits& limits) {
  return fmt::format("the limit of {} open files (ulimit -n)", limits.descriptors);
}

std::string memory_limit(const ResourceLimits& limits) {
  return fmt::format("the limit of {} of memory (ulimit -v or -d)", format_bytes(limits.memory));
}

}  // namespace

ResourceLimits own_limits() {
  return {soft_limit(RLIMIT_NOFILE), std::min(soft_limit(RLIMIT_AS), soft_limit(RLIMIT_DATA))};
}

bool can_start_threads() {
  constexpr size_t kWanted = 12;
  std::mutex gate;
  std::unique_lock closed(gate);
  std::vector<std::thread> threads;
  threads.reserve(kWanted);
  try {
    while (threads.size() < kWanted) threads.emplace_back([&gate] { const std::lock_guard passed(gate); });
  } catch (const std::system_error&) {
    // The count tells.
  }
  closed.unlock();
  for (auto& thread : threads) thread.join();
  return threads.size() == kWanted;
}

std::string low_limit(const ResourceLimits& limits, int ranks) {
  if (limits.descriptors < 128 + static_cast<uint64_t>(ranks)) return descriptor_limit(limits);
  return limits.memory < (uint64_t{1} << 30U) ? memory_limit(limits) : "";
}

std::string limit_named_in(std::string_view output, const ResourceLimits& limits) {
  for (const auto& line : split(lower(output), "\n")) {
    const auto says = [&](const Strings& words) {
      return any(words, [&](const std::string& word) { return contains(line, word); });
    };
    if (says({"too many open files"})) return descriptor_limit(limits);
    if (says({"temporarily unavailable"}) && says({"thread", "fork", "clone"})) return kProcessLimit;
    // Without such a limit, these words mean locked memory or /dev/shm, and another transport may do without.
    if (says({"cannot allocate memory", "out of memory", "bad_alloc"}) && limits.memory != ResourceLimits::kNone)
      return memory_limit(limits);
  }
  return "";
}

}  // namespace mpitune
