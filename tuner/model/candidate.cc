#include "tuner/model/candidate.h"

namespace mpitune {

std::string join_prices(const std::string& first, const std::string& second) {
  Strings prices = split(first, ";");
  for (const auto& price : split(second, ";")) add_once(prices, price);
  return join(prices, "; ");
}

Candidate combine(const Candidate& first, const Candidate& second) {
  if (first.name == kAsConfigured) return second;
  Candidate both = first;
  both.name += ", " + second.name;
  append(both.changes, second.changes);
  both.pad_empty_windows |= second.pad_empty_windows;
  if (!second.network.empty()) both.network = second.network;
  both.price = join_prices(first.price, second.price);
  return both;
}

std::string_view describe_step(Step step) {
  switch (step) {
    case Step::kProbe:
      return "a TCP test without MPI";
    case Step::kPingPong:
      return "the ping-pong between hosts";
    case Step::kCollective:
      return "MPI_Allreduce";
    case Step::kExchange:
      return "the 4 MiB exchange between hosts";
    case Step::kWindow:
      return "MPI_Win_create (one-sided communication)";
    case Step::kEmptyWindow:
      return "MPI_Win_create with size 0 (one-sided communication)";
    default:
      return name_of(step);
  }
}

std::string Trial::summary() const {
  if (outcome != Outcome::kOk) {
    return fmt::format("\"{}\" {} in {}{}{}", name, name_of(outcome), describe_step(step), detail.empty() ? "" : ": ",
                       detail);
  }
  return figures();
}

std::string Trial::figures() const {
  if (latency_us == 0) return fmt::format("\"{}\" passed", name);
  return fmt::format("\"{}\" {} ({:.{}f} us, {:.2g} GB/s)", name,
                     outcome == Outcome::kOk ? "passed" : "passed the message tests", latency_us,
                     latency_us < 10 ? 2 : 1, bandwidth_gbs);
}

Trial merge_trial(const std::vector<RankTrial>& ranks, bool several_hosts) {
  // A rank that failed says more than one that hung, and either more than one that was stopped.
  const auto order = [](const RankTrial& rank) {
    return std::tuple(rank.trial.outcome == Outcome::kOk, rank.stopped, rank.trial.step,
                      rank.trial.outcome != Outcome::kFailed);
  };
  const auto& first = *std::min_element(ranks.begin(), ranks.end(),
                                        [&](const auto& one, const auto& other) { return order(one) < order(other); });
  Trial whole = first.trial;
  whole.hosts.clear();
  whole.traits = ranks[0].trial.traits;

  whole.transport = {};
  for (const auto& rank : ranks) {
    const Trial& part = rank.trial;
    if (whole.outcome != Outcome::kOk && order(rank) == order(first) && !part.hosts.empty()) {
      add_once(whole.hosts, part.hosts[0]);
    }
    // When one rank times out, the rank that it waited for may be a step behind.
    if (whole.outcome == Outcome::kHung) whole.step = std::min(whole.step, part.step);
    if (whole.limit.empty()) whole.limit = part.limit;
    whole.latency_us = std::max(whole.latency_us, part.latency_us);
    whole.local_latency_us = std::max(whole.local_latency_us, part.local_latency_us);
    whole.init_ms = std::max(whole.init_ms, part.init_ms);
    if (part.bandwidth_gbs > 0 && (whole.bandwidth_gbs == 0 || part.bandwidth_gbs < whole.bandwidth_gbs)) {
      whole.bandwidth_gbs = part.bandwidth_gbs;
    }
    whole.transport.fill_gaps_from(part.transport);
  }
  if (!several_hosts) whole.latency_us = whole.local_latency_us;
  return whole;
}

}  // namespace mpitune
