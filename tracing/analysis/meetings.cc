#include "tracing/analysis/meetings.h"

namespace mpitune {
namespace {

// A bounded choice of the meetings that one rank was the first member of, spread over its whole run.
class MeetingSample {
 public:
  void add(const LogEntry& meeting) {
    constexpr size_t kMost = 4096;
    if (seen_++ % stride_ != 0) return;
    meetings_.push_back(meeting);
    if (meetings_.size() < kMost) return;
    for (size_t i = 0; i < kMost / 2; ++i) meetings_[i] = meetings_[2 * i];
    meetings_.resize(kMost / 2);
    stride_ *= 2;
  }
  [[nodiscard]] const std::vector<LogEntry>& meetings() const { return meetings_; }

 private:
  std::vector<LogEntry> meetings_;
  uint64_t seen_ = 0;
  uint64_t stride_ = 1;
};

}  // namespace

void compare_meetings(std::vector<Survey>& surveys, const CommunicatorTable& communicators, ClockEstimator& estimator) {
  constexpr size_t kMostKept = size_t{1} << 18U;
  struct Attendance {
    size_t clock;
    uint64_t entered;
    uint64_t left;
  };
  std::map<std::pair<uint32_t, uint64_t>, Attendance> firsts;
  for (int rank = 0; rank < std::ssize(surveys); ++rank) {
    Survey& survey = surveys[rank];
    MeetingSample own;
    for (uint64_t index = 0; index < survey.log.size(); ++index) {
      const LogEntry& entry = survey.log.at(index);
      if (entry.kind != LogEntry::Kind::kMeeting) continue;
      if (communicators.entries()[entry.communicator].group->sorted[0] == rank) {
        own.add(entry);
      } else if (const auto first = firsts.find({entry.communicator, entry.number}); first != firsts.end()) {
        estimator.add_order(first->second.clock, first->second.entered, survey.clock, entry.time);
        estimator.add_order(survey.clock, entry.other_time, first->second.clock, first->second.left);
      }
    }
    for (const LogEntry& entry : own.meetings()) {
      if (firsts.size() < kMostKept)
        firsts[{entry.communicator, entry.number}] = {survey.clock, entry.other_time, entry.time};
    }
  }
}

}  // namespace mpitune
