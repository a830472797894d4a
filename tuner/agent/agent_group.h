// The agents of a job, one for each trial rank. Rank 0's gives orders, and all carry them out in step. Orders and
// results go over the overlay.
#pragma once

#include "common/clock.h"
#include "common/exchange/exchange.h"
#include "tuner/agent/introduction.h"
#include "tuner/policy/time_budget.h"
#include "tuner/protocol/assignment.h"
#include "tuner/protocol/trial_order.h"
#include "tuner/trial/probe_ring.h"

namespace mpitune {

// Every agent answers with a RankTrial.
struct RunTrial {
  Candidate candidate;
  Changes base;
  TrialLimits limits;
  std::string name;  // new for each trial of any job
  MPITUNE_MESSAGE(RunTrial, candidate, base, limits, name)
};
// Each host's first agent answers with a ProbeResult for each network.
struct ProbeNetworks {
  ProbePlan plan;
  double seconds = 0;
  MPITUNE_MESSAGE(ProbeNetworks, plan, seconds)
};
// Each host's first agent answers with a Discovery.
struct DiscoverHost {
  double seconds = 0;
  MPITUNE_MESSAGE(DiscoverHost, seconds)
};

class AgentGroup {
 public:
  // Any call throws once `rank` has closed its channel, or the daemon has gone.
  AgentGroup(const Assignment& assignment, Channel& rank);

  // All agents call this first.
  void introduce();

  // For the leader. Both are in the order of the trial ranks, and the results lack the agents that had nothing to do.
  std::vector<Introduction> await_introductions();
  template <class Result, TypedMessage Order>
  std::vector<Result> order(const Order& what) {
    std::vector<Result> results;
    std::map<const std::string*, Result> decoded;
    for (const std::string* answer : give_order(Order::kMessageType, encode(what))) {
      if (!decoded.contains(answer)) decoded.emplace(answer, decode<Result>(*answer));
      results.push_back(decoded.at(answer));
    }
    return results;
  }

  // For the others.
  [[noreturn]] void follow();

 private:
  bool keep_waiting();
  const Answers& await_all(const std::string& topic);
  std::vector<const std::string*> give_order(std::string_view type, std::string_view body);
  void carry_out(const std::string& order);
  std::string answer_to(const RunTrial& order);
  std::string answer_to(const ProbeNetworks& order);
  std::string answer_to(const DiscoverHost& order);
  [[nodiscard]] std::string step_key(std::string_view name) const;

  const Assignment& assignment_;
  Channel& rank_;
  Exchange exchange_;
  TrialOrder place_;
  RankSettings settings_;
  std::optional<ProbeResponder> responder_;
  Stopwatch waited_;
  int step_ = 0;
};

}  // namespace mpitune
