// Estimates waiting as a call's time beyond the shortest that any rank needed for a call like it. In a collective call
// some rank comes last and does not wait. A receive may wait every time, so its shortest is also held against what a
// slow network would need.
#include <algorithm>

#include "common/environment.h"
#include "tracing/analysis/waits.h"
#include "tracing/journal/event_buffer.h"

namespace mpitune {
namespace {

struct TalliedWait {
  int rank;
  const Job::Rank* owner;
  const WaitTotal* total;
  const SiteTotal* site;
  double seconds = 0;

  [[nodiscard]] double mean_bytes() const {
    return static_cast<double>(total->bytes) / static_cast<double>(total->calls);
  }
};

// The calls that need the same time for the same bytes.
struct LikeCalls {
  std::vector<TalliedWait> waits;
  bool has_a_last_rank = false;  // they are collective and have no root
  bool crosses_hosts = false;
  std::array<const WaitTotal*, kSizeClasses> shortest{};  // by size class
};

bool crosses_hosts(const Job& job, const Job::Rank& rank, int peer) {
  const auto found = job.ranks.find(peer);
  return found != job.ranks.end() ? found->second.host != rank.host : job.hosts.size() > 1;
}

// A collective may be called from different places on different ranks.
std::vector<LikeCalls> group_like_calls(const Job& job) {
  std::map<std::string_view, Role> roles;
  for (const FunctionInfo& function : job.journals[0].host().functions) roles[function.name] = function.role;
  std::map<std::tuple<WaitKind, std::string_view, uint64_t, bool>, LikeCalls> groups;
  for (const auto& [number, rank] : job.ranks) {
    for (const WaitTotal& total : rank.metadata->profile.waits) {
      if (total.site >= rank.metadata->sites.size() || total.calls == 0) continue;
      const SiteTotal& site = rank.metadata->sites[total.site];
      const bool is_collective_wait = total.kind == WaitKind::kCollective;
      const bool crosses = crosses_hosts(job, rank, is_collective_wait ? kAny : total.peer);
      LikeCalls& group = groups[{total.kind, site.function,
                                 is_collective_wait ? total.communicator >> 32U : site.site.offset, crosses}];
      const Role role = roles[site.function];
      group.has_a_last_rank = is_collective_wait && role != Role::kCompletion && !is_rooted(role);
      group.crosses_hosts = crosses;
      group.waits.push_back({number, &rank, &total, &site});
      const WaitTotal*& shortest = group.shortest.at(size_class_of(total.shortest_bytes));
      if (shortest == nullptr || total.shortest < shortest->shortest) shortest = &total;
    }
  }
  std::vector<LikeCalls> all;
  all.reserve(groups.size());
  for (auto& group : groups) all.push_back(std::move(group.second));
  return all;
}

// In bytes a nanosecond: a gigabit link, or the job's own if that is known to be slower.
double slow_network_rate(const Job& job) {
  uint64_t megabits = 1000;
  for (const Link& link : job.ranks.begin()->second.journal->host().links) {
    if (link.megabits != 0 && has(job.transport.inter_node.devices, link.name))
      megabits = std::min(megabits, link.megabits);
  }
  return static_cast<double>(megabits) / 10000;
}

// Less data takes no longer than more did, and more data no longer in proportion.
double transfer_ns(const LikeCalls& group, double bytes, double network_rate) {
  double ns = std::numeric_limits<double>::infinity();
  if (!group.has_a_last_rank) ns = group.crosses_hosts ? 200e3 + bytes / network_rate : 10e3 + bytes;
  for (const WaitTotal* shortest : group.shortest) {
    if (shortest == nullptr) continue;
    const double growth = std::max((bytes + 1) / (static_cast<double>(shortest->shortest_bytes) + 1), 1.0);
    ns = std::min(ns, static_cast<double>(shortest->shortest) * growth);
  }
  return ns;
}

// Those that waited much less than others came late. If all waited alike, each was late in turn.
std::map<int, double> lateness_in(const LikeCalls& group) {
  std::map<int, double> shares;
  double longest = 0;
  for (const TalliedWait& wait : group.waits) longest = std::max(longest, shares[wait.rank] += wait.seconds);
  const bool stands_out = any(shares, [&](const auto& one) { return one.second < longest / 2; });
  double sum = 0;
  for (auto& [rank, share] : shares) sum += share = stands_out ? 1 - share / longest : 1;
  for (auto& [rank, share] : shares) share /= sum;
  return shares;
}

void add_like_calls(WaitTable& table, const LikeCalls& group, const CallSites& sites) {
  std::map<WaitTable::Entry*, double> without_cause;
  for (const TalliedWait& wait : group.waits) {
    const WaitTotal& total = *wait.total;
    WaitTable::Entry& entry = table.at(total.kind, wait.site->function, sites.source_at(wait.site->site));
    table.add(entry, total.kind, wait.rank, wait.seconds,
              value_of(wait.owner->metadata->profile.communicator_names, std::to_string(total.communicator)));
    (total.peer >= 0 ? entry.by_cause[total.peer] : without_cause[&entry]) += wait.seconds;
  }
  const std::map<int, double> lateness = lateness_in(group);
  for (const auto& [entry, seconds] : without_cause) {
    for (const auto& [rank, share] : lateness) entry->by_cause[rank] += share * seconds;
  }
}

}  // namespace

std::optional<WaitTable> estimate_waits(const Job& job, const CallSites& sites) {
  if (!any(job.ranks, [](const auto& rank) { return rank.second.metadata->profile.has_waits; })) return std::nullopt;
  WaitTable table(true);
  const double network_rate = slow_network_rate(job);
  for (LikeCalls& group : group_like_calls(job)) {
    for (TalliedWait& wait : group.waits) {
      const double transfer =
          transfer_ns(group, wait.mean_bytes(), network_rate) * static_cast<double>(wait.total->calls);
      wait.seconds = std::max(static_cast<double>(wait.total->ns) - transfer, 0.0) / 1e9;
    }
    add_like_calls(table, group, sites);
  }
  return table;
}

}  // namespace mpitune
