// Finds out whether every rank has the library, in such a way that all ranks reach the same answer.
#pragma once

#include <string>
#include <vector>

#include "common/fields.h"
#include "common/finding.h"
#include "tuner/rendezvous/key_value_store.h"

namespace mpitune {

// What a rank says of itself.
struct RankInfo {
  std::string host;
  std::string cpus;
  std::string transport;  // a digest of its transport settings
  std::string shared;     // what must be equal on all ranks before they act together
  std::string problems;   // a digest of what is wrong with its mpitune settings
  bool has_rules = false;
  bool can_follow_calls = true;  // or else it would not answer the messages by which ranks compare them
  MPITUNE_FIELDS(host, cpus, transport, shared, problems, has_rules, can_follow_calls)
};

struct HostRanks {
  std::string name;
  std::vector<int> ranks;
  std::vector<int> trial_ranks;  // one or two
  std::vector<int> crowded;      // ranks that are bound to fewer cores than they number
  std::string crowded_cpus;
  MPITUNE_FIELDS(name, ranks, trial_ranks, crowded, crowded_cpus)
};

struct Roster {
  std::vector<HostRanks> hosts;  // in the order of their first ranks
  Findings objections;           // why the ranks must not act together
  // Rank 0's, which speaks for every rank that has the same problems, and whose rules count.
  std::string problems;
  bool has_rules = false;
  MPITUNE_FIELDS(hosts, objections, problems, has_rules)

  [[nodiscard]] std::vector<int> trial_ranks() const;
};

// `infos` is indexed by rank.
Roster make_roster(const std::vector<RankInfo>& infos);

struct RollCall {
  std::optional<Roster> roster;  // if every rank came
  std::vector<int> absent;       // filled in on one rank only, which reports them
  bool repeated = false;         // this is the rank's second MPI program, and the key-value store is the first one's
};

// Whether the rank has come, however late.
bool has_answered(KeyValueStore& store, int rank);
RollCall call_the_roll(KeyValueStore& store, int rank, int size, const RankInfo& info, double timeout);

}  // namespace mpitune
