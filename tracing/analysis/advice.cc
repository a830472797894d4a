#include "tracing/analysis/advice.h"

#include <algorithm>

#include "common/containers.h"

namespace mpitune {

std::string describe_call(const std::string& function, const std::string& place, const std::string& caller) {
  return fmt::format("{}{}{}{}", function, place.empty() ? "" : " at ", place,
                     caller.empty() ? "" : " (" + caller + ")");
}

std::vector<report::FindingEntry> advise(const AdviceFacts& facts) {
  constexpr size_t kMostAdvice = 3;
  constexpr double kLeastSaving = 0.1;        // seconds
  constexpr double kShortestUnfinished = 60;  // a job that ends early with an error has another problem
  if (facts.job.outcome != "completed" && facts.budget.run < kShortestUnfinished) return {};
  std::vector<report::FindingEntry> all;
  // Returns whether the advice was worth giving.
  const auto offer = [&](Advice advice) {
    const double saving = advice ? std::min(advice->saves_seconds.value_or(0), facts.budget.run) : 0;
    if (!advice || saving < std::max(kLeastSaving, facts.budget.run / 10)) return false;
    advice->severity = Severity::kNote;
    advice->saves_seconds = saving;
    advice->message += fmt::format("; a fix could save {} of {} ({:.0f}%)", format_seconds(saving),
                                   format_seconds(facts.budget.run), 100 * saving / facts.budget.run);
    all.push_back(std::move(*advice));
    return true;
  };
  // Each of these makes ranks wait for each other too, and that is then no fault of how the work is divided.
  const bool lacks_cores = offer(on_busy_cores(facts)) ||
                           any(facts.job.findings, [](const Finding& one) { return one.id == "threads-share-cores"; });
  const bool has_slow_host = !lacks_cores && offer(on_slow_host(facts));
  const bool has_small_io = offer(on_small_io(facts));
  const bool has_slow_network = offer(on_slow_network(facts));
  const bool has_small_messages = offer(on_small_messages(facts));
  if (!lacks_cores && !has_slow_host) {
    offer(on_uneven_work(facts));
    if (!has_small_io && !has_slow_network && !has_small_messages) offer(on_taking_turns(facts));
  }
  offer(on_untuned_collectives(facts));
  sort_largest_first(all, &report::FindingEntry::saves_seconds);
  all.resize(std::min(all.size(), kMostAdvice));
  return all;
}

}  // namespace mpitune
