// Keeps mpitune's descriptors and processes from counting against the program's soft limits, as far as the hard
// limits allow.
#pragma once

#include <sys/resource.h>

#include "common/fd.h"

namespace mpitune {

// While it lives, a process that is close to its soft limit can open a few more descriptors.
class SpareDescriptors {
 public:
  SpareDescriptors() noexcept;
  SpareDescriptors(const SpareDescriptors&) = delete;
  SpareDescriptors& operator=(const SpareDescriptors&) = delete;
  ~SpareDescriptors();

 private:
  bool has_raised_ = false;
};

// For a descriptor that stays open in a rank. It gets a number that the program cannot get, so the limit itself stays
// as it is: a higher one would be inherited, and could give the program numbers that overrun select()'s sets.
Fd move_above_soft_limit(Fd fd) noexcept;

// The limit counts all threads of the user on this host, so it must stay raised, in children too.
void allow_more_processes(rlim_t count) noexcept;
// For the threads and processes that mpitune adds for this many ranks on one host.
rlim_t own_process_count(int ranks_on_host);

}  // namespace mpitune
