// Checks the records of one-sided calls. One method a record, with OTF2's arguments.
#pragma once

#include "tracing/check/collectives.h"
#include "tracing/check/timeline.h"

namespace mpitune::trace_check {

class RmaEvents {
 public:
  RmaEvents(const Definitions& definitions, Defects& defects, const DeclaredGaps& declared, Collectives& collectives)
      : definitions_(definitions), defects_(defects), declared_(declared), collectives_(collectives) {}

  void create(Timeline& at, OTF2_RmaWinRef id);
  void destroy(Timeline& at, OTF2_RmaWinRef id);
  void collective_begin(Timeline& at) { at.open(Bracket::kRmaCollective); }
  void collective_end(Timeline& at, OTF2_CollectiveOp operation, OTF2_RmaSyncLevel level, OTF2_RmaWinRef id,
                      uint32_t root, uint64_t sent, uint64_t received);
  void group_sync(Timeline& at, OTF2_RmaSyncLevel level, OTF2_RmaWinRef id, OTF2_GroupRef group);
  void lock(Timeline& at, OTF2_RmaWinRef id, uint32_t target, uint64_t lock, OTF2_LockType type);
  void unlock(Timeline& at, OTF2_RmaWinRef id, uint32_t target, uint64_t lock);
  void sync(Timeline& at, OTF2_RmaWinRef id, uint32_t target, OTF2_RmaSyncType type);
  void transfer(Timeline& at, OTF2_RmaWinRef id, uint32_t target, uint64_t bytes, uint64_t operation);
  void atomic(Timeline& at, OTF2_RmaWinRef id, uint32_t target, OTF2_RmaAtomicType /*type*/, uint64_t sent,
              uint64_t /*received*/, uint64_t operation) {
    transfer(at, id, target, sent, operation);
  }
  void complete(Timeline& at, OTF2_RmaWinRef id, uint64_t operation);
  void mention(Timeline& at, OTF2_RmaWinRef id, uint64_t /*operation*/) { live_window(at, id); }

 private:
  // One rank's part in a window.
  struct Part {
    const Communicator* members = nullptr;
    bool is_created = false;
    bool is_destroyed = false;
    std::set<uint64_t> operations;  // several may share an id, and then complete together
    std::set<std::pair<uint32_t, uint64_t>> locks;
  };

  Part* part_in(Timeline& at, OTF2_RmaWinRef id);
  Part* live_window(Timeline& at, OTF2_RmaWinRef id);
  Part* window_with(Timeline& at, OTF2_RmaWinRef id, uint32_t target, bool may_be_all);
  void complain(const Timeline& at, OTF2_RmaWinRef id, const std::string& what);

  const Definitions& definitions_;
  Defects& defects_;
  const DeclaredGaps& declared_;
  Collectives& collectives_;
  std::map<std::pair<Rank, OTF2_RmaWinRef>, Part> parts_;
};

}  // namespace mpitune::trace_check
