#include "tools/report/figures.h"

#include <bit>
#include <map>
#include <tuple>

#include "common/containers.h"
#include "tools/report/wording.h"

namespace mpitune::report {

std::optional<Balance> balance_of(const Report& report) {
  std::vector<RankTime> ranks = report.ranks;
  std::erase_if(ranks, [](const RankTime& rank) { return rank.seconds == 0; });  // it never got past the start-up
  if (ranks.empty()) return std::nullopt;
  double own = 0;
  double all = 0;
  for (const RankTime& rank : ranks) {
    own += rank.seconds_outside_mpi();
    all += rank.seconds;
  }
  const auto [least_busy, busiest] = std::ranges::minmax(ranks, {}, &RankTime::seconds_outside_mpi);
  const double mean = own / static_cast<double>(ranks.size());
  return Balance{busiest, least_busy, mean, 1 - share_of(own, all),
                 share_of(std::max(busiest.seconds_outside_mpi() - mean, 0.0), busiest.seconds_outside_mpi())};
}

double mpi_seconds(const Report& report) {
  double seconds = 0;
  for (const auto& [name, total] : report.functions) seconds += total.seconds;
  return seconds;
}

std::vector<CallSite> functions_by_time(const Report& report) {
  std::vector<CallSite> functions;
  functions.reserve(report.functions.size());
  for (const auto& [name, total] : report.functions)
    functions.push_back({.function = name, .calls = total.calls, .seconds = total.seconds, .bytes = total.bytes});
  sort_largest_first(functions, &CallSite::seconds);
  return functions;
}

uint64_t message_count(const std::vector<SizeClass>& sizes) {
  uint64_t messages = 0;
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

TrafficMatrix traffic_matrix(const Report& report, int most_blocks, size_t most_transports) {
  TrafficMatrix matrix{.ranks = std::max(report.job.ranks, 1)};
  for (const Flow& flow : report.traffic.pairs) matrix.ranks = std::max({matrix.ranks, flow.from + 1, flow.to + 1});
  matrix.ranks_a_block = (matrix.ranks - 1) / most_blocks + 1;
  matrix.blocks = (matrix.ranks - 1) / matrix.ranks_a_block + 1;
  std::map<std::tuple<int, int, size_t>, Flow> cells;
  for (const Flow& flow : report.traffic.pairs) {
    const Flow place{flow.from / matrix.ranks_a_block, flow.to / matrix.ranks_a_block, 0, 0,
                     std::min(flow.transport, most_transports - 1)};
    Flow& cell = cells.try_emplace({place.from, place.to, place.transport}, place).first->second;
    cell.messages += flow.messages;
    cell.bytes += flow.bytes;
  }
  for (const auto& entry : cells) matrix.cells.push_back(entry.second);
  return matrix;
}

std::string describe_job(const Report& report) {
  Strings parts;
  if (report.job.ranks > 0) parts.push_back(counted(report.job.ranks, "rank"));
  if (report.job.hosts.size() > 3) {
    parts.push_back("on " + counted(report.job.hosts.size(), "host"));
  } else if (!report.job.hosts.empty()) {
    parts.push_back("on " + join(report.job.hosts, ", "));
  }
  if (!report.job.mpi.empty()) parts.push_back("with " + report.job.mpi);
  return join(parts, " ");
}

Strings describe_exits(const Report& report) {
  std::map<std::string, std::vector<int>> by_state;
  for (const RankTime& rank : report.ranks) {
    if (rank.fate != "finalized" && !rank.fate.empty()) by_state[rank.fate].push_back(rank.rank);
  }
  Strings lines;
  for (const auto& [state, ranks] : by_state) {
    if (lines.size() < 4)
      lines.push_back(fmt::format("{}: {}", state == "running" ? "last seen running" : state, name_ranks(ranks)));
  }
  const std::string everybody = report.job.ranks == 1 ? "0" : fmt::format("0-{}", report.job.ranks - 1);
  if (report.job.ranks > 0 && !report.job.recorded_ranks.empty() && report.job.recorded_ranks != everybody) {
    lines.push_back("the journals have only these ranks: " + clip(report.job.recorded_ranks, 60));
  }
  return lines;
}

std::string describe_suppressed(const Report& report) {
  Strings parts;
  uint64_t all = 0;
  for (const auto& [id, count] : report.suppressed) {
    parts.push_back(fmt::format("{} {}", count, id));
    all += count;
  }
  return parts.empty() ? "" : fmt::format("{} suppressed: {}", all, join_some(parts));
}

std::string describe_tuning(const Report& report) {
  const std::string& source = report.tuning.source;
  if (!report.tuning.candidate) return source == "trials" ? "no trial passed" : source;
  return fmt::format("\"{}\", {}", *report.tuning.candidate,
                     source == "cache"    ? "from the cache"
                     : source == "trials" ? "chosen by trials"
                     : source == "parent" ? "inherited from the job that spawned it"
                                          : source);
}

Strings describe_settings(const Report& report) {
  Strings settings;
  for (const auto& [name, value] : report.tuning.settings)
    settings.push_back(value.empty() ? name + " (unset)" : fmt::format("{}={}", name, value));
  return settings;
}

std::string describe_rank(const RankTime& rank) {
  return fmt::format("rank {}{}{}", rank.rank, rank.host.empty() ? "" : " on ", clip(rank.host, 30));
}

std::string describe_threads(const RankTime& rank) {
  return rank.threads ? fmt::format("{} busy of {}", rank.busy_threads.value_or(0), *rank.threads) : "";
}

std::string describe_place(const std::string& place, const std::string& caller) {
  if (place.empty() || caller.empty()) return place + caller;
  return contains(place, ":") ? place + " in " + caller : fmt::format("{} ({})", caller, place);
}

std::string size_label(const SizeClass& size) {
  if (size.up_to == 0) return "empty";
  const uint64_t beyond = size.up_to + 1;
  return std::has_single_bit(beyond) ? "under " + format_bytes(beyond) : "up to " + bytes_text(size.up_to);
}

}  // namespace mpitune::report
