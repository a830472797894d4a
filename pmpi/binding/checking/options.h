// Which checks run in this rank. Start-up sets these before the first watched call, so they are read without a lock.
#pragma once

#include <cstdint>

namespace mpitune {

struct CheckOptions {
  int highest_tag = INT32_MAX;          // MPI_TAG_UB
  double seconds_for_late_members = 5;  // of a collective call that need not wait for them
  bool enabled = false;                 // MPITUNE_CHECK is not off, and this is not a forked child
  bool is_strict = false;               // MPITUNE_CHECK=strict: an error that is fatal to the program ends the job
  bool may_communicate = false;         // every rank has the library, so the checks may send messages of their own
  bool compares_calls = false;          // and in strict mode they do, to compare the ranks' calls
};
inline constinit CheckOptions check_options;

}  // namespace mpitune
