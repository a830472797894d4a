#include "tracing/otf2/remarks.h"

#include "tracing/analysis/rank_reader.h"

namespace mpitune {

std::vector<Remark> remarks_of(const Job& job, const Job::Rank& rank) {
  const RankNote& note = *rank.note;
  std::vector<Remark> remarks;
  for (auto [moment, end] = job.moments.equal_range(note.rank); moment != end; ++moment) {
    const auto& [time, finding] = moment->second;
    remarks.push_back(
        {time, "mpitune finding", fmt::format("{}[{}]: {}", name_of(finding.severity), finding.id, finding.message)});
  }
  const uint64_t started = end_of_start_up(note);
  if (&rank == &job.ranks.begin()->second && !note.spans.empty()) {
    if (!job.transport.intra_node.empty())
      remarks.push_back({started, "transport within a host", job.transport.intra_node});
    if (!job.transport.inter_node.empty())
      remarks.push_back({started, "transport between hosts", job.transport.inter_node});
    for (const auto& change : assignments(note.settings)) remarks.push_back({started, "mpitune setting", change});
  }
  std::map<std::string_view, std::vector<int>> peers;
  for (size_t i = 0; const std::string* transport : job.transports_of(rank))
    peers[*transport].push_back(note.traffic[i++].peer);
  for (const auto& [transport, ranks] : peers)
    remarks.push_back({started, "transport to ranks", fmt::format("{}: {}", format_ranges(ranks), transport)});
  std::stable_sort(remarks.begin(), remarks.end(),
                   [](const Remark& one, const Remark& other) { return one.time < other.time; });
  return remarks;
}

}  // namespace mpitune
