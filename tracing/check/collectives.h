// Checks that the members of a communicator or window make the same collective calls in the same order. Persistent
// collectives may be started in any order, so of those each member need only start each kind equally often.
#pragma once

#include <deque>
#include <tuple>

#include "tracing/check/definitions.h"

namespace mpitune::trace_check {

struct CollectiveCall {
  Sort sort = Sort::kCommunicator;  // or kWindow
  uint32_t id = 0;
  const Communicator* members = nullptr;
  OTF2_CollectiveOp operation = OTF2_COLLECTIVE_OP_BARRIER;
  Rank root = kNoRank;  // if it has one, and the caller knows it
  Place place;
  bool is_persistent = false;
};

bool has_root(OTF2_CollectiveOp operation);

class Collectives {
 public:
  Collectives(const Definitions& definitions, Defects& defects, const DeclaredGaps& declared)
      : definitions_(definitions),
        defects_(defects),
        may_differ_(declared.partial || declared.mismatched_collectives) {}

  // In the order in which the rank began them.
  void add(Rank rank, const CollectiveCall& call);
  // Only its completion tells a non-blocking call's communicator, so the rank's later calls can no longer be placed.
  void call_left_open(Rank rank) { lost_.insert(rank); }
  void finish();

 private:
  struct Sequence {
    std::deque<std::pair<CollectiveCall, size_t>> waiting;  // each with the number of members that have made it
    uint64_t done = 0;
    std::unordered_map<Rank, uint64_t> made;
    bool is_given_up = false;
  };

  // Persistent collectives have a sequence for each operation and root. All others share one.
  using SequenceKey = std::tuple<Sort, uint32_t, std::optional<OTF2_CollectiveOp>, Rank>;

  static SequenceKey key_of(const CollectiveCall& call);
  bool agrees(CollectiveCall& first, const CollectiveCall& call, uint64_t number);

  const Definitions& definitions_;
  Defects& defects_;
  bool may_differ_;
  std::map<SequenceKey, Sequence> sequences_;
  std::set<Rank> lost_;
};

}  // namespace mpitune::trace_check
