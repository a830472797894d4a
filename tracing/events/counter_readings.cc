#include "tracing/events/counter_readings.h"

#include <algorithm>

namespace mpitune::events {

void CounterReadings::add(const Record& record) {
  if (record.peer == 0) added_ = 0;
  if (record.peer != static_cast<int32_t>(added_)) return;
  for (const uint64_t value : {record.first, record.second}) {
    if (added_ == sums_.size()) return;
    // A thread that takes over an exited thread's event buffer counts from 0 again.
    const uint64_t before = std::exchange(readings_[added_], value);
    uint64_t& sum = sums_[added_++];
    sum += std::min(value >= before ? value - before : value, UINT64_MAX - sum);
  }
}

}  // namespace mpitune::events
