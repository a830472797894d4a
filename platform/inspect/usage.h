// What another process uses of the resources that can run out, from /proc and its cgroup.
#pragma once

#include <sys/types.h>

#include <string>

#include "common/fields.h"
#include "common/text.h"

namespace mpitune {

// Sizes are in bytes. A limit is 0 where there is none, and so is a figure that has not been read.
struct Usage {
  uint64_t resident_at_start = 0;
  uint64_t resident = 0;
  uint64_t peak_resident = 0;
  uint64_t memory_limit = 0;  // the cgroup's, or else the host's memory
  bool is_growing = false;    // in its last two samples
  bool was_oom_killed = false;
  uint64_t address_space = 0;
  uint64_t address_space_limit = 0;
  uint64_t descriptors = 0;
  uint64_t descriptor_limit = 0;
  uint64_t locked = 0;
  uint64_t locked_limit = 0;
  uint64_t stack_limit = 0;
  std::string process_limit_reached;  // names it
  bool shm_is_full = false;
  MPITUNE_FIELDS(resident_at_start, resident, peak_resident, memory_limit, is_growing, was_oom_killed, address_space,
                 address_space_limit, descriptors, descriptor_limit, locked, locked_limit, stack_limit,
                 process_limit_reached, shm_is_full)

  [[nodiscard]] bool has_no_descriptor_left() const { return descriptors != 0 && descriptors + 1 >= descriptor_limit; }
};

class UsageWatch {
 public:
  UsageWatch() = default;
  explicit UsageWatch(pid_t pid);

  // Reads one short file.
  void sample_memory();
  // For a process that is in trouble, and still alive.
  void read_all();
  // To the hard limit, if `read_all` has found every descriptor in use. Returns whether it has.
  bool raise_descriptor_limit();
  // Once it has gone.
  void note_end();
  [[nodiscard]] const Usage& usage() const { return usage_; }
  // Whether a fault at this address is the main thread's stack growing past its limit.
  [[nodiscard]] bool is_stack_overflow(uint64_t address) const;

 private:
  void read_limits();
  [[nodiscard]] uint64_t oom_kills() const;

  pid_t pid_ = 0;
  Strings cgroups_;  // their folders, the innermost first
  uint64_t oom_kills_at_start_ = 0;
  int samples_since_growth_ = 0;
  Usage usage_;
};

// The files that a process has mapped as code, each once.
Strings modules_of(pid_t pid);

}  // namespace mpitune
