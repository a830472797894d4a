// The rank's side of the tuning.
#pragma once

#include "tuner/protocol/assignment.h"
#include "tuner/rendezvous/rendezvous.h"

namespace mpitune {

// A trial rank calls this after a full roll call. It runs an agent until the tuning is over. On rank 0 it returns the
// verdict, which changes nothing and says why if the tuning has failed.
Verdict run_tuning(Rendezvous& rendezvous, const Assignment& assignment,
                   const std::function<void(const Span&)>& on_span);

// What the other ranks need of a verdict. It is small, since it is also recorded with the launcher.
struct SharedVerdict {
  Verdict verdict;
  std::string candidate_to_blame;  // as Decision::candidate_to_blame, which needs the trials
  bool crowded_hosts_yield = false;
  MPITUNE_FIELDS(verdict, candidate_to_blame, crowded_hosts_yield)
};
std::string share_verdict(Verdict verdict);

// What a spawned job takes over: the changes, and nothing that speaks of the parent's hosts. It is one plain word.
std::string write_inheritance(const Verdict& verdict);
// As from the cache, only transport settings are taken. It throws if the text is damaged.
Verdict read_inheritance(const std::string& text);

}  // namespace mpitune
