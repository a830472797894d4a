#include "tuner/agent/leader.h"

#include <set>

#include "common/debug_log.h"
#include "common/hash.h"
#include "common/layout.h"
#include "common/span.h"
#include "tuner/cache/cache.h"
#include "tuner/policy/host_workarounds.h"
#include "tuner/policy/marks.h"
#include "tuner/policy/search.h"
#include "tuner/trial/discovery.h"
#include "tuner/trial/probe_ring.h"
#include "tuner/vendors/resolve.h"

namespace mpitune {
namespace {

class Leader : public TrialRunner {
 public:
  Leader(AgentGroup& agents, const Assignment& assignment, const Channel& rank)
      : agents_(agents), assignment_(assignment), rank_(rank), cache_(assignment.settings) {}

  Verdict decide() {
    learn_situation();
    verdict_.base = apply_rules(situation_);
    verdict_.source = Source::kOff;
    if (situation_.settings.tune == Tune::kOff) return verdict_;
    work_around_crowding(assignment_.roster.hosts, situation_, verdict_);
    work_around_hwloc_hang(hwloc_hangs_, verdict_);

    const CacheKey key = cache_key(situation_);
    const auto marks = assignment_.sweep ? std::vector<BadMark>() : cache_.bad_marks(key.here);
    weigh_marks(marks, situation_);
    marks_ = mark_signature(marks);
    verdict_.cache_entry = marks_entry(key, marks);
    if (situation_.settings.tune == Tune::kForce || !(take_from_cache(key) || take_from_another_job(key))) {
      probe_networks(kFullProbe);
      log_info("running trials for the cache key {}; the probes say: {}", key.here,
               probe_signature(situation_.networks));
      verdict_.source = Source::kTrials;
      verdict_.decision = search(*this, situation_, assignment_.sweep);
      verdict_.decision.marks = marks_;
      cache_.store(key, situation_, verdict_.decision);
    }
    cache_.end_trials();
    verdict_.end_job =
        any(verdict_.decision.findings, [](const Finding& finding) { return finding.severity == Severity::kError; });
    append(verdict_.findings, cache_.findings());
    const Variables first = resolve(verdict_.changes(), situation_.trial_ranks[0]);
    verdict_.same_on_all_hosts = all(
        situation_.trial_ranks, [&](const RankSettings& rank) { return resolve(verdict_.changes(), rank) == first; });
    return verdict_;
  }

  Trial run_trial(const Candidate& candidate, const TrialLimits& limits) override {
    Span span = begin_span("trial: " + candidate.name);
    Trial trial;
    for (int attempt = 0; attempt < 3; ++attempt) {
      const auto parts = agents_.order<RankTrial>(RunTrial{candidate, verdict_.base, limits, random_token()});
      trial = merge_trial(parts, situation_.several_hosts());
      if (trial.outcome != Outcome::kHung || !any(parts, std::mem_fn(&RankTrial::was_held))) break;
    }
    trial.name = candidate.name;
    trial.settings = resolve(candidate.changes, situation_.trial_ranks[0]);
    span.outcome = name_of(trial.outcome);
    span.latency_us = trial.latency_us;
    end_span(span);
    trial.seconds = static_cast<double>(span.end - span.begin) * 1e-9;
    log_info("trial {}, in {}", trial.summary(), format_seconds(trial.seconds));
    rank_.send(TrialResult{trial});
    return trial;
  }

  Discovery discover() override {
    Span span = begin_span("discovery");
    const auto hosts = agents_.order<Discovery>(DiscoverHost{situation_.settings.trial_limit(situation_.ranks)});
    end_span(span);
    return common_to(hosts);
  }

 private:
  // A lost SYN is sent again after a second. A quick probe that disagrees with the cache is repeated in full.
  static constexpr double kFullProbe = 1.3;
  static constexpr double kQuickProbe = 0.25;

  Span begin_span(const std::string& name) {
    Span span{.name = name, .begin = clock_ns()};
    rank_.send(TuningSpan{span});
    return span;
  }

  void end_span(Span& span) {
    span.end = clock_ns();
    rank_.send(TuningSpan{span});
  }

  void learn_situation() {
    Variables environment = assignment_.environment;
    remove_own_preload(environment);
    situation_ = {
        .mpi = assignment_.mpi,
        .launcher = assignment_.launcher.kind,
        .ranks = assignment_.launcher.size,
        .thread_level = assignment_.thread_level,
        .cores_shared = any(assignment_.roster.hosts, [](const HostRanks& host) { return !host.crowded.empty(); }),
        .preloads = value_of(environment, "LD_PRELOAD"),
        .settings = assignment_.settings};
    for (auto& agent : agents_.await_introductions()) {
      situation_.trial_ranks.push_back(std::move(agent.settings));
      if (!agent.host) continue;
      situation_.hosts.push_back(*agent.host);
      if (agent.hwloc_hang_port != 0) hwloc_hangs_[agent.host->name] = agent.hwloc_hang_port;
    }
    situation_.has_spare_hosts = allocation_is_larger(environment, situation_.hosts.size());
  }

  void probe_networks(double seconds) {
    if (probed_for_ >= seconds) return;
    Networks& networks = situation_.networks = find_networks(situation_.hosts);
    const ProbePlan plan = plan_probes(networks);
    const auto count_working = [&] {
      return std::count_if(networks.begin(), networks.end(), [](const Network& one) { return one.fault.empty(); });
    };
    const auto probed = count_working();
    // With one network there is nothing to choose.
    probed_for_ = kFullProbe;
    if (networks.size() < 2 || probed == 0) return;
    Span span = begin_span("probes");
    std::vector<HostProbes> ring;
    for (auto& results : agents_.order<std::vector<ProbeResult>>(ProbeNetworks{plan, seconds})) {
      ring.push_back({situation_.hosts.at(ring.size()).name, std::move(results)});
    }
    fold_probe_results(networks, ring, FaultDetail::kFirstPair);
    if (count_working() < probed) probed_for_ = seconds;
    end_span(span);
  }

  bool still_holds(const Decision& cached) {
    if (!fits(cached, situation_, marks_)) {
      log_info("the cached decision for \"{}\" does not fit this start's marks or limits", cached.candidate.name);
      return false;
    }
    probe_networks(kQuickProbe);
    if (probe_signature(situation_.networks) != cached.probes) probe_networks(kFullProbe);
    return probe_signature(situation_.networks) == cached.probes && !fault_has_gone(*this, situation_, cached);
  }

  bool take_from_cache(const CacheKey& key) {
    for (auto& cached : cache_.decisions(key)) {
      if (!examined_.insert(encode(cached)).second || !still_holds(cached)) continue;
      log_info("the cached decision for \"{}\" still holds", cached.candidate.name);
      verdict_.source = Source::kCache;
      verdict_.decision = std::move(cached);
      return true;
    }
    return false;
  }

  // The wait stays well within the time for which the other agents wait for an order.
  bool take_from_another_job(const CacheKey& key) {
    cache_.begin_trials(key, 8 * situation_.settings.trial_limit(situation_.ranks));
    return take_from_cache(key);
  }

  AgentGroup& agents_;
  const Assignment& assignment_;
  const Channel& rank_;
  Cache cache_;
  Situation situation_;
  std::map<std::string, int> hwloc_hangs_;
  double probed_for_ = 0;
  std::string marks_;               // their signature
  std::set<std::string> examined_;  // cached decisions
  Verdict verdict_;
};

}  // namespace

Verdict lead_tuning(AgentGroup& agents, const Assignment& assignment, const Channel& rank) {
  return Leader(agents, assignment, rank).decide();
}

}  // namespace mpitune
