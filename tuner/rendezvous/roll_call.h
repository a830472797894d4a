// What the ranks say of themselves in the roll call, and what rank 0 makes of it. Pure.
#pragma once

#include <string>
#include <vector>

#include "common/exchange/items.h"
#include "common/fields.h"
#include "common/finding.h"

namespace mpitune {

// What a rank says of itself.
struct RankInfo {
  std::string host;
  std::string cpus;
  std::string transport;  // a digest of its transport settings
  std::string shared;     // what must be equal on all ranks before they act together
  std::string problems;   // a digest of what is wrong with its mpitune settings
  bool wants_tuning = false;
  bool can_follow_calls = true;  // or else it would not answer the messages by which ranks compare them
  std::string mpi;               // its name and release
  MPITUNE_FIELDS(host, cpus, transport, shared, problems, wants_tuning, can_follow_calls, mpi)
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
  bool wants_tuning = false;
  MPITUNE_FIELDS(hosts, objections, problems, wants_tuning)

  [[nodiscard]] std::vector<int> trial_ranks() const;
};

// A rank's answers on kRollTopic. There are several, so that each can merge with those of other ranks.
constexpr const char* kRollTopic = "roll";
Items roll_answers(int rank, const RankInfo& info);
// The ranks of each host, by its name.
std::map<std::string, RankSet> hosts_in_roll(const Answers& answers);

// All ranks from 0 to `size` - 1 have answered.
Roster make_roster(const Answers& answers, int size);
// `infos` is indexed by rank.
Roster make_roster(const std::vector<RankInfo>& infos);

// A trial of a larger job is split into groups of hosts, each an MPI job of its own. None has one host only.
constexpr size_t kMostHostsInTrial = 8;

// All that a host is told of the roster. Its size does not depend on the job's.
struct HostPlace {
  int hosts = 1;  // of the job
  std::vector<int> ranks;
  std::vector<int> trial_ranks;
  bool is_tuned = false;
  bool is_crowded = false;
  int next_hosts_rank = 0;  // the first rank of the next host, round a ring of all
  int group = 0;
  int place_in_group = 0;
  Strings group_hosts;
  std::vector<int> group_trial_ranks;  // how many each of them has
  MPITUNE_FIELDS(hosts, ranks, trial_ranks, is_tuned, is_crowded, next_hosts_rank, group, place_in_group, group_hosts,
                 group_trial_ranks)
};
// In the order of the roster's hosts.
std::vector<HostPlace> place_hosts(const Roster& roster);
std::string place_key(const std::string& host);

}  // namespace mpitune
