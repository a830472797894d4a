#include "tracing/otf2/counter_events.h"

namespace mpitune {

void CounterEvents::take(const Record& record) {
  if (record.peer == 0) taken_ = 0;
  if (record.peer != static_cast<int32_t>(taken_)) return;
  for (const uint64_t value : {record.first, record.second}) {
    if (taken_ == counters_.size()) return;
    // A thread that takes over a lane counts from 0 again, but a metric only grows.
    Counter& counter = counters_[taken_++];
    counter.sum += std::min(value >= counter.read ? value - counter.read : value, UINT64_MAX - counter.sum);
    counter.read = value;
  }
}

void CounterEvents::write_taken(EventStream& out, OTF2_TimeStamp time) {
  if (std::exchange(taken_, 0) != counters_.size()) return;
  if (!metric_) metric_ = definitions_.metric(names_);
  types_.resize(counters_.size(), OTF2_TYPE_UINT64);
  values_.clear();
  for (const Counter& counter : counters_) values_.push_back({.unsigned_int = counter.sum});
  out.put(OTF2_EvtWriter_Metric, time, *metric_, values_.size(), types_.data(), values_.data());
}

}  // namespace mpitune
