// The agents of a job, one for each trial rank. Rank 0's gives orders, and all carry them out in step.
#pragma once

#include "common/channel.h"
#include "common/clock.h"
#include "tuner/model/situation.h"
#include "tuner/protocol/assignment.h"
#include "tuner/protocol/trial_order.h"
#include "tuner/rendezvous/group.h"
#include "tuner/trial/prober.h"

namespace mpitune {

// An agent's first report. The host's part is filled in only by the host's first agent.
struct Introduction {
  RankSettings settings;
  std::optional<HostFacts> host;
  ProbeAddresses probe;
  int hwloc_hang_port = 0;
  MPITUNE_FIELDS(settings, host, probe, hwloc_hang_port)
};

class AgentGroup {
 public:
  AgentGroup(KeyValueStore& store, const Assignment& assignment);

  [[nodiscard]] bool leads() const { return group_.index() == 0; }
  // All agents call this first. The leader gets everybody's.
  std::vector<Introduction> introduce();
  // For the leader: returns each agent's result.
  std::vector<Json> order(const std::string& type, const Json& details);
  void dismiss();
  // For the others: returns when dismissed.
  void follow();

 private:
  bool keep_waiting();
  Strings carry_out(const Json& order);
  Json run_trial(const Json& details);

  KeyValueStore& store_;
  const Assignment& assignment_;
  TrialOrder place_;
  Group group_;
  Stopwatch waited_;
  double next_look_ = 0;
  RankSettings settings_;
  std::optional<ProbeResponder> responder_;
  int trials_ = 0;
};

}  // namespace mpitune
