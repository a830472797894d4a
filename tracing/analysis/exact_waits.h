// The reader of the event stream that measures each wait, by Scalasca's definitions, and finds the critical path.
#pragma once

#include <atomic>
#include <mutex>

#include "tracing/analysis/critical_path.h"
#include "tracing/analysis/waits.h"
#include "tracing/events/stream.h"

namespace mpitune {

struct ExactWaits {
  WaitTable table{false};
  std::vector<report::PathStep> critical_path;
};

class WaitFinder final : public events::Reader {
 public:
  explicit WaitFinder(const events::Stream& stream);
  std::unique_ptr<events::RankReader> open_rank(const events::RankInfo& rank) override;

  // Once the stream has been read. Nothing if events are missing, or if there were too many to hold.
  [[nodiscard]] std::optional<ExactWaits> result() const;

 private:
  // The entry into a call, and whose it was.
  struct Arrival {
    events::Time time = 0;
    int rank = kAny;
    bool operator<(const Arrival& other) const { return time < other.time; }
  };
  // One execution of a collective.
  struct Meeting {
    Arrival latest;
    Arrival root;
    Arrival earliest_other = {std::numeric_limits<events::Time>::max()};  // than the root
  };
  using MeetingId = std::pair<events::CollectiveId, int32_t>;  // and for a fence, 1 + its window's number
  enum class Awaits : uint8_t { kLatest, kRoot, kEarliestOther };
  // A call that took long enough to have waited.
  struct SlowCall {
    const FunctionInfo* function;
    const CallSites::Source* source;
    events::Time entered;
    events::Time left;
    const events::Communicator* communicator;
    Arrival latest_sender;
    uint32_t sends_end;  // its sends and meetings lie before these places, and after those of the call before
    uint32_t meetings_end;
  };
  struct RankCalls {
    std::vector<SlowCall> calls;
    std::vector<events::MessageId> sends;
    std::vector<std::pair<MeetingId, Awaits>> meetings;
    RankSpan span;
  };
  class RankWaits;

  bool has_room();
  [[nodiscard]] std::vector<Delay> delays_of(const RankCalls& rank) const;

  bool is_partial_;
  std::atomic<size_t> items_ = 0;
  std::vector<RankCalls> ranks_;
  std::mutex mutex_;  // for the next two
  std::map<MeetingId, Meeting> meetings_;
  std::map<events::MessageId, Arrival> late_receives_;
};

}  // namespace mpitune
