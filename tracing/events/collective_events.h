// Turns one rank's records of collective calls into events, including the calls that create and free communicators.
// Ranks number their calls on each communicator as they run, so matching needs no look at another rank.
#pragma once

#include <map>
#include <unordered_map>

#include "tracing/events/rank_context.h"

namespace mpitune::events {

// What a call's records have said so far.
struct CallRecords {
  Record entered;
  uint32_t created = 0;  // the rank's number for a communicator, or 0
  uint32_t freed = 0;
};

class CollectiveEvents {
 public:
  CollectiveEvents(RankContext& context, const MatchedJob& matched) : context_(context), matched_(matched) {}

  // For a call that has succeeded. `record` is its kLeave.
  void leave(At at, const CallRecords& call, const Record& record);
  void begin(At at, const CallRecords& call, const Record& record);
  void complete(At at, const Record& record);
  // After a loss of events, the starts of persistent collectives can no longer be counted.
  void lose_count() { has_lost_count_ = true; }

 private:
  // Those of messages are indices into the message log, and stay far below.
  static constexpr RequestId kFirstRequest = RequestId{1} << 48U;

  std::optional<CollectiveId> id_of_start(const Communicator& communicator, int32_t initialised_by);
  void create_communicator(At at, const CallRecords& call, Form form);
  void free_communicator(At at, uint32_t number);

  RankContext& context_;
  const MatchedJob& matched_;
  std::unordered_map<uint64_t, Collective> active_;          // by the journal's number for the request
  std::unordered_map<uint32_t, bool> is_freed_;              // by index, of those that were created or freed
  std::map<std::pair<uint32_t, int32_t>, uint64_t> starts_;  // of each persistent collective
  RequestId next_request_ = kFirstRequest;
  bool has_lost_count_ = false;
};

}  // namespace mpitune::events
