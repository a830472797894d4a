#pragma once

#include <functional>

#include "tests/unit/support.h"
#include "tuner/policy/search.h"

namespace mpitune {

inline void hang(Trial& trial, Step step) {
  trial.outcome = Outcome::kHung;
  trial.step = step;
}

// A cluster on which `behave` decides how each trial goes, from the variables that rank 0 would have.
class FakeCluster : public TrialRunner {
 public:
  using Behaviour = std::function<void(const Variables&, Trial&)>;
  FakeCluster(Situation given, Behaviour behave) : situation(std::move(given)), behave_(std::move(behave)) {}

  Trial run_trial(const Candidate& candidate, const TrialLimits& given) override {
    Variables variables = situation.trial_ranks[0].effective();
    apply_edits(resolve(candidate.changes, situation.trial_ranks[0]), variables);
    Trial trial{.name = candidate.name,
                .step = Step::kDone,
                .latency_us = 10,
                .bandwidth_gbs = 3,
                .init_ms = 30,
                .seconds = 0.3};
    std::string used = "eth0,eth1";
    for (const std::string name : {"eth0", "eth1"}) {
      if (variables.contains("OMPI_MCA_btl_tcp_latency_" + name)) used = name;
    }
    trial.transport =
        transport_named("ob1/vader", "ob1/tcp on " + value_of(variables, "OMPI_MCA_btl_tcp_if_include", used));
    behave_(variables, trial);
    if (trial.init_ms > given.init * 1e3) hang(trial, Step::kInit);
    trial.seconds += trial.init_ms * 1e-3;
    if (trial.outcome == Outcome::kHung) trial.seconds = trial.step == Step::kInit ? given.init : given.step;
    seconds += trial.seconds;
    runs.push_back(candidate.name);
    limits.push_back(given.init);
    return trial;
  }
  Discovery discover() override { return {}; }
  Decision decide() { return search(*this, situation); }

  Situation situation;
  Strings runs;
  std::vector<double> limits;
  double seconds = 0;

 private:
  Behaviour behave_;
};

inline Situation two_networks(const Variables& settings = {}) {
  return make_situation(MpiFamily::kOpenMpi, 2, settings, {"eth0", "eth1"});
}
inline bool uses_eth0(const Trial& trial) { return contains(trial.transport.inter_node.text(), "eth0"); }

inline void slow_eth0(const Variables& /*variables*/, Trial& trial) { trial.latency_us = uses_eth0(trial) ? 1000 : 10; }

}  // namespace mpitune
