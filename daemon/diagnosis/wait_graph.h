// Who waits for whom, and who can never go on. Pure, and linear in the size of the job.
#pragma once

#include <set>

#include "daemon/diagnosis/job_view.h"

namespace mpitune {

struct WaitGraph {
  // Whatever the other ranks and the network do, these cannot go on. In doubt, a rank can.
  std::vector<int> stuck;
  // Those of them that wait for each other, or for a rank that has finished, and not merely behind others.
  std::vector<int> culprits;
  // Everything that their calls need has long been posted, by ranks that are inside MPI.
  std::vector<const ThreadView*> matched;
  // Others wait for them, and they are not held in any call.
  std::vector<int> awaited;
  // Ranks that have finished without a collective call that `left_waiting` is in.
  std::vector<int> left_out;
  const ThreadView* left_waiting = nullptr;
  // Messages to culprits that no receive of theirs asks for.
  Strings strays;
};

// Calls on the `mismatched` communicators do not match even if all members have made one.
WaitGraph analyse_waits(const JobView& job, const std::set<uint64_t>& mismatched = {});

}  // namespace mpitune
