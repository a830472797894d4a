// Hardware and software counters, through PAPI.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/text.h"

namespace mpitune {

// The events of one thread.
class ThreadCounters {
 public:
  // Those that cannot be counted are left out, and `problems` says why. Throws if PAPI itself cannot be used.
  ThreadCounters(const Strings& events, Strings& problems);
  ThreadCounters(const ThreadCounters&) = delete;
  ThreadCounters& operator=(const ThreadCounters&) = delete;
  ~ThreadCounters();

  [[nodiscard]] const Strings& names() const { return names_; }
  // In the order of the names.
  std::span<const long long> read();

 private:
  int set_ = -1;
  Strings names_;
  std::vector<long long> values_;
};

}  // namespace mpitune
