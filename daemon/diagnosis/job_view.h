// What the watchdog sees of a job.
#pragma once

#include <memory>

#include "common/exchange/rank_set.h"
#include "daemon/diagnosis/limits.h"
#include "platform/stack.h"
#include "protocol/collective_mismatch.h"
#include "protocol/messages.h"
#include "protocol/snapshot.h"

namespace mpitune {

struct ThreadView {
  int rank = 0;
  std::string host;
  Phase phase = Phase::kRunning;
  std::string call;  // empty outside MPI
  double waited = 0;
  std::vector<Wait> waits;  // none if mpitune does not follow what this call waits for
  bool any_will_do = false;
  bool polls = false;  // it may give up whenever it likes
  bool joins = false;  // outside MPI, it waits for another thread to end
  // It waits for a file, another job or a callback of the program's. That says nothing of the ranks or the network.
  bool waits_elsewhere = false;
  bool stopped = false;
  bool traced = false;
  Stack stack;
  std::optional<ReachedLimit> limit;  // of its process
  MPITUNE_FIELDS(rank, host, phase, call, waited, waits, any_will_do, polls, joins, waits_elsewhere, stopped, traced,
                 stack, limit)

  // In a view of the whole job, threads that are in the same place share one stack, and `stack` is empty.
  std::shared_ptr<const Stack> shared_stack;
  [[nodiscard]] const Stack& call_stack() const { return shared_stack ? *shared_stack : stack; }
};
using ThreadViews = std::vector<ThreadView>;

struct RankView {
  int rank = 0;
  Snapshot snapshot;
  std::vector<PeerTotal> traffic;
};

// A call that several ranks have made alike.
struct SharedCollective {
  CollectiveCall call;
  RankSet ranks;
};

// Of one host, or of all that have answered.
struct JobView {
  MpiIdentity mpi;
  int ranks = 0;
  Attendance attendance = Attendance::kNotTaken;
  Transport transport;
  double limit = 0;
  ThreadViews threads;
  std::vector<RankView> states;
  std::vector<SharedCollective> latest_collectives;
  Strings silent_hosts;  // they were asked, and have not answered
  Strings lost_hosts;    // those of them that do not answer a connection either
  Variables settings;    // those of the ranks' variables of which a remedy may speak

  [[nodiscard]] bool is_held(const ThreadView& thread) const {
    return !thread.call.empty() && thread.waited >= limit / 2;
  }
};

}  // namespace mpitune
