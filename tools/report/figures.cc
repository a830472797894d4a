#include "tools/report/figures.h"

#include <bit>
#include <map>
#include <tuple>

#include "tools/report/wording.h"

namespace mpitune::report {

std::optional<Balance> balance_of(const Summary& summary) {
  std::vector<RankTime> ranks = summary.ranks;
  std::erase_if(ranks, [](const RankTime& rank) { return rank.seconds == 0; });  // it never got past the start-up
  if (ranks.empty()) return std::nullopt;
  double own = 0;
  double all = 0;
  for (const RankTime& rank : ranks) {
    own += rank.own_seconds();
    all += rank.seconds;
  }
  const auto [idlest, busiest] = std::ranges::minmax(ranks, {}, &RankTime::own_seconds);
  const double mean = own / static_cast<double>(ranks.size());
  return Balance{busiest, idlest, mean, 1 - share_of(own, all),
                 share_of(std::max(busiest.own_seconds() - mean, 0.0), busiest.own_seconds())};
}

double mpi_seconds(const Summary& summary) {
  double seconds = 0;
  for (const Cost& function : summary.functions) seconds += function.seconds;
  return seconds;
}

double message_count(const std::vector<SizeClass>& sizes) {
  double messages = 0;
  for (const SizeClass& size : sizes) messages += size.messages;
  return messages;
}

std::vector<SizeClass> coarsen(const std::vector<SizeClass>& sizes, size_t most) {
  std::vector<SizeClass> joined(std::min(sizes.size(), most));
  for (size_t i = 0; i < sizes.size(); ++i) {
    SizeClass& into = joined[i * joined.size() / sizes.size()];
    into = {sizes[i].up_to, into.messages + sizes[i].messages};
  }
  return joined;
}

TrafficMatrix traffic_matrix(const Summary& summary, int most_blocks, size_t most_transports) {
  TrafficMatrix matrix{.ranks = std::max(summary.size, 1)};
  for (const Flow& flow : summary.flows) matrix.ranks = std::max({matrix.ranks, flow.from + 1, flow.to + 1});
  matrix.ranks_a_block = (matrix.ranks - 1) / most_blocks + 1;
  matrix.blocks = (matrix.ranks - 1) / matrix.ranks_a_block + 1;
  std::map<std::tuple<int, int, size_t>, Flow> cells;
  for (const Flow& flow : summary.flows) {
    const Flow place{flow.from / matrix.ranks_a_block, flow.to / matrix.ranks_a_block, 0, 0,
                     std::min(flow.transport, most_transports - 1)};
    Flow& cell = cells.try_emplace({place.from, place.to, place.transport}, place).first->second;
    cell.messages += flow.messages;
    cell.bytes += flow.bytes;
  }
  for (const auto& entry : cells) matrix.cells.push_back(entry.second);
  return matrix;
}

std::string describe_job(const Summary& summary) {
  Strings parts;
  if (summary.size > 0) parts.push_back(counted(summary.size, "rank"));
  if (summary.hosts.size() > 3) {
    parts.push_back("on " + counted(static_cast<double>(summary.hosts.size()), "host"));
  } else if (!summary.hosts.empty()) {
    parts.push_back("on " + join(summary.hosts, ", "));
  }
  if (!summary.mpi.empty()) parts.push_back("with " + summary.mpi);
  return join(parts, " ");
}

Strings describe_fates(const Summary& summary) {
  std::map<std::string, std::vector<int>> by_fate;
  for (const RankTime& rank : summary.ranks) {
    if (rank.fate != "finalized" && !rank.fate.empty()) by_fate[rank.fate].push_back(rank.rank);
  }
  Strings lines;
  for (const auto& [fate, ranks] : by_fate) {
    if (lines.size() < 4)
      lines.push_back(fmt::format("{}: {}", fate == "running" ? "last seen running" : fate, name_ranks(ranks)));
  }
  const std::string everybody = summary.size == 1 ? "0" : fmt::format("0-{}", summary.size - 1);
  if (summary.size > 0 && !summary.recorded_ranks.empty() && summary.recorded_ranks != everybody) {
    lines.push_back("only these ranks left a record: " + clip(summary.recorded_ranks, 60));
  }
  return lines;
}

std::string describe_tuning(const Summary& summary) {
  const std::string& source = summary.tuning_source;
  if (summary.candidate.empty()) return source == "trials" ? "no trial passed" : source;
  return fmt::format("\"{}\", {}", summary.candidate,
                     source == "cache"    ? "from the cache"
                     : source == "trials" ? "chosen by trials"
                                          : source);
}

std::string describe_outcome(const Trial& trial) {
  return trial.outcome == "ok" || trial.step.empty() ? trial.outcome
                                                     : fmt::format("{} in {}", trial.outcome, trial.step);
}

std::string describe_rank(const RankTime& rank) {
  return fmt::format("rank {}{}{}", rank.rank, rank.host.empty() ? "" : " on ", clip(rank.host, 30));
}

std::string size_label(const SizeClass& size) {
  if (size.up_to < 1) return "empty";
  const auto beyond = static_cast<uint64_t>(size.up_to) + 1;
  return std::has_single_bit(beyond) ? "under " + format_bytes(beyond) : "up to " + bytes_text(size.up_to);
}

const Trial* chosen_trial(const Summary& summary) {
  // Later trials add to the candidate's name what they add to its settings, such as a one-sided component.
  const Trial* chosen = nullptr;
  for (const Trial& trial : summary.trials) {
    if (trial.outcome != "ok" || summary.candidate.empty()) continue;
    if (trial.name == summary.candidate) return &trial;
    if (chosen == nullptr && trial.name.starts_with(summary.candidate + ", ")) chosen = &trial;
  }
  return chosen;
}

}  // namespace mpitune::report
