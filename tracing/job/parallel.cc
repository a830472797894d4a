#include "tracing/job/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

namespace mpitune {

void in_parallel(size_t count, const std::function<void(size_t)>& work) {
  constexpr size_t kMostThreads = 32;  // each has buffers, and files open
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto take_turns = [&] {
    try {
      for (size_t number = next++; number < count && !failed; number = next++) work(number);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  cpu_set_t cpus;
  const size_t cores = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : kMostThreads;
  std::vector<std::jthread> others;
  try {
    while (others.size() + 1 < std::min({cores, count, kMostThreads})) others.emplace_back(take_turns);
  } catch (const std::system_error&) {
    // Fewer threads will do.
  }
  take_turns();
  others.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace mpitune
