// The advice about work that is uneven, taken in turns, or slowed down by its host.
#include <algorithm>
#include <set>

#include "tracing/analysis/advice.h"

namespace mpitune {
namespace {

// The run's waiting beyond what a fixed imbalance explains. The heavy rank changes, or the ranks take turns.
struct ChangingWaits {
  double moving = 0;
  double in_turns = 0;

  // A little waiting for messages is what a moving imbalance looks like in a program with few collectives.
  explicit ChangingWaits(const TimeBudget& budget) {
    const double all = budget.ideal.value_or(budget.most_work) - budget.most_work;
    in_turns = std::min(all, budget.mean_wait.for_messages);
    if (in_turns < budget.run / 4) in_turns = 0;
    moving = all - in_turns;
  }
};

Strings longest_waits(const AdviceFacts& facts, bool with_collectives) {
  Strings lines;
  if (facts.waits == nullptr) return lines;
  const std::vector<report::Wait> waits = facts.waits->longest(20);
  for (const report::Wait& wait : waits) {
    if (lines.size() == 3 || wait.seconds < waits[0].seconds / 10) break;
    if (!with_collectives && wait.kind == name_of(WaitKind::kCollective)) continue;
    lines.push_back(fmt::format("{}: {} of waiting{}", describe_call(wait.function, wait.place, wait.caller),
                                format_seconds(wait.seconds),
                                wait.caused_by.empty() ? "" : ", for " + name_ranks(wait.caused_by)));
  }
  return lines;
}

std::string where_others_wait(const AdviceFacts& facts) {
  const auto waits = facts.waits != nullptr ? facts.waits->longest(1) : std::vector<report::Wait>();
  return waits.empty() ? "" : ", and the others wait in " + describe_call(waits[0].function, waits[0].place, "");
}

struct HostWork {
  std::vector<int> ranks;
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
};

std::vector<HostWork> work_by_host(const AdviceFacts& facts) {
  std::vector<HostWork> hosts(facts.job.hosts.size());
  for (const auto& [rank, work] : facts.budget.work) {
    HostWork& host = hosts[facts.job.ranks.at(rank).host];
    host.ranks.push_back(rank);
    host.least = std::min(host.least, work);
    host.most = std::max(host.most, work);
  }
  return hosts;
}

}  // namespace

Advice on_uneven_work(const AdviceFacts& facts) {
  const TimeBudget& budget = facts.budget;
  const double fixed = budget.most_work - budget.mean_work;
  const double moving = ChangingWaits(budget).moving;
  report::FindingEntry advice{
      .id = "load-imbalance", .evidence = longest_waits(facts, true), .saves_seconds = fixed + moving};
  // Where most of a run is transfer, its waits are the scatter of the transfer times.
  if (moving > budget.mean_work) advice.saves_seconds = fixed + budget.mean_work;
  if (moving > fixed) {
    advice.message =
        "the work is uneven, and a different rank has the most from step to step" + where_others_wait(facts);
    advice.remedy = "balance the work within each step, or synchronise less often so that it can even out";
    return advice;
  }
  for (const auto& [rank, work] : budget.work) {
    if (work > budget.mean_work + fixed / 2) advice.ranks.push_back(rank);
  }
  advice.message = fmt::format("{} work{} for up to {} where the mean is {}{}", name_ranks(advice.ranks),
                               advice.ranks.size() == 1 ? "s" : "", format_seconds(budget.most_work),
                               format_seconds(budget.mean_work), where_others_wait(facts));
  advice.remedy =
      fmt::format("move work from {} to the others, by another decomposition or the program's load balancing",
                  name_ranks(advice.ranks));
  return advice;
}

Advice on_taking_turns(const AdviceFacts& facts) {
  const double waited = ChangingWaits(facts.budget).in_turns;
  return report::FindingEntry{
      .id = "serialised",
      .message = "the ranks take turns: one works" + where_others_wait(facts),
      .evidence = longest_waits(facts, false),
      .remedy = "send results as soon as they exist, in smaller pieces, or post MPI_Irecv and do other work meanwhile",
      .saves_seconds = waited};
}

// Every rank of the host works longer than the busiest of a typical host. A lone rank may just have more to do.
Advice on_slow_host(const AdviceFacts& facts) {
  const std::vector<HostWork> hosts = work_by_host(facts);
  if (hosts.size() < 2) return std::nullopt;
  std::vector<double> most;
  most.reserve(hosts.size());
  for (const HostWork& host : hosts) most.push_back(host.most);
  std::ranges::sort(most);
  const double typical = most[(most.size() - 1) / 2];
  report::FindingEntry advice{.id = "slow-host"};
  double slowest = 0;
  double others = typical;
  for (size_t number = 0; const HostWork& host : hosts) {
    const bool is_telling = host.ranks.size() > 1 || (hosts.size() > 2 && !has(host.ranks, 0));
    if (is_telling && host.least > 1.15 * typical && host.least > 0.8 * host.most) {
      advice.hosts.push_back(facts.job.hosts[number]);
      append(advice.ranks, host.ranks);
      slowest = std::max(slowest, host.most);
    } else {
      others = std::max(others, host.most);
    }
    ++number;
  }
  if (advice.hosts.empty()) return std::nullopt;
  std::ranges::sort(advice.ranks);
  advice.message = fmt::format("all ranks on {} work longer than those on other hosts: {} against {}",
                               join_some(advice.hosts), format_seconds(slowest), format_seconds(typical));
  advice.evidence = longest_waits(facts, true);
  advice.evidence.emplace_back("the host is slower, unless the program gives just these ranks more work");
  advice.remedy = fmt::format("run without {} and compare; have its clock rate, memory and other processes checked",
                              join_some(advice.hosts));
  advice.saves_seconds = slowest - others;
  return advice;
}

Advice on_busy_cores(const AdviceFacts& facts) {
  report::FindingEntry advice{.id = "cores-busy"};
  double longest = 0;
  std::set<size_t> hosts;
  for (const auto& [number, rank] : facts.job.ranks) {
    const double displaced = static_cast<double>(rank.metadata->profile.cpu.displaced_ns) / 1e9;
    if (displaced < facts.budget.run / 10) continue;
    longest = std::max(longest, displaced);
    advice.ranks.push_back(number);
    if (hosts.insert(rank.host).second) advice.hosts.push_back(facts.job.hosts[rank.host]);
  }
  advice.message = fmt::format("{} on {} waited up to {} for a CPU that another process had", name_ranks(advice.ranks),
                               join_some(advice.hosts), format_seconds(longest));
  advice.remedy = "ask for whole cores or hosts (sbatch --exclusive), or look with top for what else runs there";
  advice.saves_seconds = longest;
  return advice;
}

}  // namespace mpitune
