// Collects one thread's PAPI readings, which come two to a record, into values that never fall.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "tracing/journal/record.h"

namespace mpitune::events {

class CounterReadings {
 public:
  explicit CounterReadings(size_t counters) : readings_(counters), sums_(counters) {}

  void add(const Record& record);
  // The values read since the last call. Empty unless every counter was read.
  std::span<const uint64_t> take() {
    return std::exchange(added_, 0) == sums_.size() ? sums_ : std::span<const uint64_t>();
  }

 private:
  std::vector<uint64_t> readings_;
  std::vector<uint64_t> sums_;
  size_t added_ = 0;
};

}  // namespace mpitune::events
