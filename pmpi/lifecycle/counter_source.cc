#include "pmpi/lifecycle/counter_source.h"

namespace mpitune {

std::unique_ptr<ThreadCounters> CounterSource::start() noexcept {
  const Settings& settings = self_.settings();
  std::unique_ptr<ThreadCounters> counters;
  if (settings.papi.empty() || settings.mode != Mode::kOn || (events_ && events_->empty())) return counters;
  self_.guarded("MPITUNE_PAPI", [&] {
    const bool is_first = !events_;
    if (is_first) events_.emplace();
    Strings problems;
    counters = std::make_unique<ThreadCounters>(is_first ? settings.papi : *events_, problems);
    if (is_first) self_.update({.counters = *(events_ = counters->names())});
    if (counters->names().empty() || counters->names() != *events_) counters.reset();
    if (!problems.empty()) self_.announce({feature_off("counting some PAPI events", join(problems, "; "))});
  });
  return counters;
}

}  // namespace mpitune
