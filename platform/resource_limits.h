// Tells a trial that ran into a resource limit from one whose transport is at fault.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace mpitune {

struct ResourceLimits {
  static constexpr uint64_t kNone = std::numeric_limits<uint64_t>::max();
  uint64_t descriptors = kNone;
  uint64_t memory = kNone;  // address space or data, in bytes
};

// The soft limits.
ResourceLimits own_limits();
// Whether this process could start the few threads that an MPI does. A cgroup's limit shows in no other way.
bool can_start_threads();

constexpr const char* kProcessLimit = "the limit on processes (ulimit -u, or the cgroup's)";
constexpr const char* kOutOfMemory = "a lack of memory (inferred from its SIGKILL)";

// Each names the limit for the user, or gives "".

// A limit so low that an MPI with this many ranks may fail on it, often without saying so.
std::string low_limit(const ResourceLimits& limits, int ranks);
// The limit of which a failed trial's output complains.
std::string limit_named_in(std::string_view output, const ResourceLimits& limits);

}  // namespace mpitune
