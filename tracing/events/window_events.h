// Turns one rank's one-sided records into events. Each access is completed once: by its request, or else by the next
// fence, flush, unlock or complete that covers its target.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "tracing/events/rank_context.h"

namespace mpitune::events {

class WindowEvents {
 public:
  explicit WindowEvents(RankContext& context) : context_(context) {}

  void take(At at, const Record& record);

 private:
  using PendingAccess = std::pair<int32_t, uint64_t>;  // its target and id
  struct State {
    Window window;
    bool is_freed = false;
    std::set<PendingAccess> pending;
    std::unordered_map<uint64_t, PendingAccess> requests;
  };

  void collective(At at, State& state, WindowCollective::Kind kind);
  void complete(At at, State& state, int32_t target);
  void access(At at, State& state, const Record& record);
  void synchronise(At at, State& state, const Record& record, int32_t target);

  RankContext& context_;
  std::map<std::pair<uint32_t, int32_t>, State> windows_;
  uint64_t accesses_ = 0;
};

}  // namespace mpitune::events
