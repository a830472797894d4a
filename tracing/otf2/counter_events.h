// One thread's PAPI counters, as a metric event before the Enter or Leave that they were read for.
#pragma once

#include "tracing/otf2/definitions.h"

namespace mpitune {

class CounterEvents {
 public:
  CounterEvents(Definitions& definitions, const Strings& names)
      : definitions_(definitions), names_(names), counters_(names.size() <= UINT8_MAX ? names.size() : 0) {}

  void take(const Record& record);
  void write(EventStream& out, OTF2_TimeStamp time) {
    if (taken_ != 0) write_taken(out, time);
  }

 private:
  struct Counter {
    uint64_t read = 0;
    uint64_t sum = 0;
  };

  void write_taken(EventStream& out, OTF2_TimeStamp time);

  Definitions& definitions_;
  const Strings& names_;
  std::vector<Counter> counters_;
  size_t taken_ = 0;
  std::optional<OTF2_MetricRef> metric_;
  std::vector<OTF2_MetricValue> values_;
  std::vector<OTF2_Type> types_;
};

}  // namespace mpitune
