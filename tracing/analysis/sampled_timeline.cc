#include "tracing/analysis/sampled_timeline.h"

#include "tracing/analysis/timeline_grid.h"

namespace mpitune {
namespace {

// A damaged journal may hold any number.
int64_t bounded_ns(uint64_t ns) { return static_cast<int64_t>(std::min(ns, uint64_t{1} << 60U)); }

int64_t start_up_ns(const RankMetadata& metadata) {
  if (metadata.spans.empty()) return 0;
  const Span& init = metadata.spans[0];
  return bounded_ns(std::max(init.end != 0 ? init.end : metadata.last_seen, init.begin) - init.begin);
}

// A sample may catch a call twice or not at all, so the counts are made to rise, and never faster than the time.
void spread_samples(const TimelineGrid& grid, TimelineGrid::Bins& bins, const Profile& profile, int64_t init_end) {
  std::array<int64_t, std::tuple_size_v<ActivitySample>> counted{};
  for (const ActivitySample& sample : profile.activity) {
    const int64_t from = counted[0];
    const int64_t length = bounded_ns(sample[0]) - from;
    if (length <= 0) continue;
    counted[0] += length;
    int64_t room = length;
    for (size_t part = 1; part < sample.size(); ++part) {
      const int64_t ns = std::clamp<int64_t>(bounded_ns(sample.at(part)) - counted.at(part), 0, room);
      counted.at(part) += ns;
      room -= ns;
      grid.spread(bins,
                  part <= kCallGroups ? activity_of(static_cast<CallGroup>(part - 1)) : report::Activity::kUnknown,
                  init_end + from, init_end + from + length, static_cast<double>(ns) / static_cast<double>(length));
    }
  }
}

}  // namespace

// The ranks leave MPI_Init at about the same moment, which lines them up without trusting the hosts' clocks.
std::optional<report::Timeline> sampled_timeline(const Job& job) {
  int64_t init_end = 0;
  int64_t longest = 0;
  for (const auto& [number, rank] : job.ranks) {
    init_end = std::max(init_end, start_up_ns(*rank.metadata));
    for (const ActivitySample& sample : rank.metadata->profile.activity)
      longest = std::max(longest, bounded_ns(sample[0]));
  }
  if (longest == 0 || job.size / 1024 > std::ssize(job.ranks)) return std::nullopt;
  TimelineGrid grid(job.size, init_end + longest);
  for (int number = 0; number < job.size; ++number) {
    TimelineGrid::Bins bins{};
    int64_t unknown_from = 0;
    if (job.ranks.contains(number)) {
      const RankMetadata& metadata = *job.ranks.at(number).metadata;
      grid.spread(bins, report::Activity::kStartUp, init_end - start_up_ns(metadata), init_end);
      spread_samples(grid, bins, metadata.profile, init_end);
      const auto& samples = metadata.profile.activity;
      unknown_from = metadata.exit_state != ExitState::kRunning
                         ? INT64_MAX
                         : init_end + (samples.empty() ? 0 : bounded_ns(samples.back()[0]));
    }
    grid.spread(bins, report::Activity::kUnknown, unknown_from, INT64_MAX);
    grid.add(number, bins);
  }
  return grid.result();
}

}  // namespace mpitune
