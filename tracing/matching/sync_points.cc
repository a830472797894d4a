#include "tracing/matching/sync_points.h"

namespace mpitune {
namespace {

// A bounded sample of the sync points of which one rank is the lowest member, spread over its whole run.
class SyncPointSample {
 public:
  void add(const LogEntry& point) {
    constexpr size_t kMost = 4096;
    if (seen_++ % stride_ != 0) return;
    points_.push_back(point);
    if (points_.size() < kMost) return;
    for (size_t i = 0; i < kMost / 2; ++i) points_[i] = points_[2 * i];
    points_.resize(kMost / 2);
    stride_ *= 2;
  }
  [[nodiscard]] const std::vector<LogEntry>& points() const { return points_; }

 private:
  std::vector<LogEntry> points_;
  uint64_t seen_ = 0;
  uint64_t stride_ = 1;
};

}  // namespace

void compare_sync_points(std::vector<RankScan>& scans, const CommunicatorTable& communicators,
                         ClockEstimator& estimator) {
  constexpr size_t kMostKept = size_t{1} << 18U;
  struct Visit {
    size_t clock;
    uint64_t entered;
    uint64_t left;
  };
  std::map<std::pair<uint32_t, uint64_t>, Visit> firsts;
  for (int rank = 0; rank < std::ssize(scans); ++rank) {
    RankScan& scan = scans[rank];
    SyncPointSample own;
    for (uint64_t index = 0; index < scan.log.size(); ++index) {
      const LogEntry& entry = scan.log.at(index);
      if (entry.kind != LogEntry::Kind::kSyncPoint) continue;
      if (communicators.entries()[entry.communicator].group->sorted[0] == rank) {
        own.add(entry);
      } else if (const auto first = firsts.find({entry.communicator, entry.number}); first != firsts.end()) {
        estimator.add_order(first->second.clock, first->second.entered, scan.clock, entry.time);
        estimator.add_order(scan.clock, entry.other_time, first->second.clock, first->second.left);
      }
    }
    for (const LogEntry& entry : own.points()) {
      if (firsts.size() < kMostKept)
        firsts[{entry.communicator, entry.number}] = {scan.clock, entry.other_time, entry.time};
    }
  }
}

}  // namespace mpitune
