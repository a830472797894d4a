#include "tools/report/load.h"

#include <algorithm>
#include <utility>

#include "common/containers.h"
#include "tools/report/wording.h"
#include "tracing/report/file.h"

namespace mpitune::report {
namespace {

void name_every_transport(Traffic& traffic) {
  const uint64_t named = traffic.transports.size();
  for (Flow& flow : traffic.pairs) {
    flow.transport = std::min(flow.transport, named);
    if (flow.transport == traffic.transports.size()) traffic.transports.emplace_back("unknown");
  }
}

void show_one_sided_as_a_transport(Traffic& traffic) {
  if (traffic.one_sided.empty()) return;
  for (Flow flow : std::exchange(traffic.one_sided, {})) {
    flow.transport = traffic.transports.size();
    traffic.pairs.push_back(flow);
  }
  traffic.transports.emplace_back("one-sided");
}

void bound_timeline(Timeline& timeline) {
  constexpr size_t kMostRows = 256;
  constexpr uint64_t kMostBins = 1000;
  timeline.bins = std::min(timeline.bins, kMostBins);
  timeline.rows.resize(timeline.bins == 0 ? 0 : std::min(timeline.rows.size(), kMostRows));
  for (TimelineRow& row : timeline.rows) {
    for (std::vector<double>* shares : row.shares()) {
      shares->resize(timeline.bins);
      for (double& share : *shares) share = std::min(share, 1.0);
    }
  }
}

}  // namespace

Report load_report(std::string_view text) {
  Report report = parse_report(text, harmless);
  if (report.job.program.empty()) report.job.program = "unnamed program";
  if (report.job.outcome.empty()) report.job.outcome = "outcome unknown";
  sort_largest_first(report.findings, &FindingEntry::severity);
  sort_largest_first(report.call_sites, &CallSite::seconds);
  std::erase_if(report.message_sizes, [](const SizeClass& size) { return size.messages == 0; });
  sort_smallest_first(report.message_sizes, &SizeClass::up_to);
  sort_smallest_first(report.ranks, &RankTime::rank);
  for (RankTime& rank : report.ranks) rank.mpi_seconds = std::min(rank.mpi_seconds, rank.seconds);
  name_every_transport(report.traffic);
  show_one_sided_as_a_transport(report.traffic);
  sort_largest_first(report.waits, &Wait::seconds);
  if (report.timeline) bound_timeline(*report.timeline);
  return report;
}

}  // namespace mpitune::report
