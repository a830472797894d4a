#include "tracing/events/remarks.h"

#include <map>

#include "common/containers.h"
#include "tracing/job/records.h"

namespace mpitune::events {

std::vector<TimedRemark> remarks_of(const Job& job, const Job::Rank& rank) {
  const RankMetadata& metadata = *rank.metadata;
  std::vector<TimedRemark> remarks;
  for (auto [moment, end] = job.moments.equal_range(metadata.rank); moment != end; ++moment) {
    const auto& [time, finding] = moment->second;
    remarks.push_back(
        {time, {"mpitune finding", fmt::format("{}[{}]: {}", name_of(finding.severity), finding.id, finding.message)}});
  }
  for (const CollectiveChoice& choice : metadata.collectives) {
    remarks.push_back({std::max(choice.time, end_of_start_up(metadata)),
                       {"tuned collective", fmt::format("{} on {} ranks, up to {}: {}, {:.1f} times as fast ({})",
                                                        choice.function, choice.ranks, format_bytes(choice.up_to),
                                                        choice.algorithm, choice.gain, choice.source)}});
  }
  const auto add_after_init = [&](const char* name, const std::string& text) {
    if (!text.empty()) remarks.push_back({end_of_start_up(metadata), {name, text}});
  };
  if (&rank == &job.ranks.begin()->second && !metadata.spans.empty()) {
    add_after_init("transport within a host", job.transport.intra_node.text());
    add_after_init("transport between hosts", job.transport.inter_node.text());
    for (const auto& change : assignments(metadata.settings)) add_after_init("mpitune setting", change);
  }
  std::map<std::string, std::vector<int>> peers;
  for (size_t i = 0; const std::string& transport : job.transports_of(rank))
    peers[transport].push_back(metadata.traffic[i++].peer);
  for (const auto& [transport, ranks] : peers)
    add_after_init("transport to ranks", fmt::format("{}: {}", format_ranges(ranks), transport));
  sort_smallest_first(remarks, &TimedRemark::time);
  return remarks;
}

}  // namespace mpitune::events
