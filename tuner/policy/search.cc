#include "tuner/policy/search.h"

#include <compare>
#include <optional>

#include "common/debug_log.h"
#include "tuner/policy/compare.h"
#include "tuner/policy/explain.h"
#include "tuner/policy/marks.h"
#include "tuner/policy/options.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

struct Tried {
  Candidate candidate;
  Trial trial;
};

enum class Contest { kWon, kLost, kChallengerFailed };
MPITUNE_ENUM_NAMES(Contest, "kept, as it is faster", "not shown to be faster", "dropped, as a repeated trial failed")

// What speaks against a candidate that works, the worst first.
struct Drawbacks {
  bool is_suspect = false;
  bool leaves_rdma = false;
  bool has_price = false;
  auto operator<=>(const Drawbacks&) const = default;  // NOLINT(modernize-use-nullptr): of the comparison with 0 inside
};

bool hung_in_init(const Trial& trial) { return trial.outcome == Outcome::kHung && trial.step == Step::kInit; }

class Search {
 public:
  Search(TrialRunner& runner, Situation situation)
      : runner_(runner), situation_(std::move(situation)), budget_(situation_.settings.trial_limit(situation_.ranks)) {}

  Decision decide() {
    decision_.probes = probe_signature(situation_.networks);
    decision_.trial_limit = situation_.settings.trial_limit(situation_.ranks);
    const std::optional<Tried> best = find_best();
    if (!best || !best->trial.limit.empty()) return give_up(best ? best->trial : configured_.trial);
    decision_.candidate = best->candidate;
    decision_.transport = best->trial.transport;
    decision_.kind = decision_kind();
    log_info("chose \"{}\" ({}) after {} candidates", best->candidate.name, name_of(decision_.kind),
             decision_.trials.size());
    decision_.findings = explain_choice(situation_, configured_.trial, best->candidate, best->trial);
    work_around_windows(*best);
    return decision_;
  }

  Trials sweep() {
    discover();
    for (const auto& candidate : list_candidates(situation_)) {
      // On a network that has been given up, every other candidate would only show that fault again.
      const bool builds_on_choice = candidate.category == Category::kWindows ||
                                    (!decision_.candidate.network.empty() && candidate.network.empty());
      const Candidate whole = builds_on_choice ? combine(decision_.candidate, candidate) : candidate;
      if (!was_tried(whole.name)) attempt(whole, budget_.usual());
    }
    return decision_.trials;
  }

 private:
  [[nodiscard]] bool was_tried(const std::string& name) const {
    return any(decision_.trials, [&](const Trial& trial) { return trial.name == name; });
  }

  Trial run(const Candidate& candidate, const TrialLimits& limits) {
    Trial trial = runner_.run_trial(candidate, limits);
    budget_.record(trial, limits);
    trial.price = candidate.price;
    if (trial.carries_messages()) trial.price = join_prices(trial.price, measured_losses(trial, configured_.trial));
    return trial;
  }

  Tried attempt(const Candidate& candidate, const TrialLimits& limits) {
    const auto ruled_out = probe_failure(candidate, situation_);
    if (ruled_out) log_info("skipping \"{}\": its network failed the TCP probe: {}", candidate.name, ruled_out->detail);
    decision_.trials.push_back(ruled_out ? *ruled_out : run(candidate, limits));
    return {candidate, decision_.trials.back()};
  }

  // One late step or one crash may be the host's doing. Of two runs, the one that got further counts.
  void repeat_trial(Tried& tried) {
    log_info("repeating \"{}\" with longer limits, since one failure may be chance", tried.candidate.name);
    const Trial again = run(tried.candidate, budget_.for_repeat());
    if (again.step <= tried.trial.step) return;
    if (tried.trial.outcome == Outcome::kHung && tried.trial.step > Step::kInit) budget_.allow_slow_steps();
    tried.trial = again;
    for (auto& trial : decision_.trials) {
      if (trial.name == again.name) trial = again;
    }
  }

  // A hang in MPI_Init has had its long time limit already, and a failed probe confirms a hang as well as a repeat.
  [[nodiscard]] bool needs_repeat(const Trial& trial) const {
    if (trial.outcome == Outcome::kOk || !trial.limit.empty() || hung_in_init(trial)) return false;
    if (!trial.carries_messages()) return !probes_explain_a_hang(situation_);
    // Many MPIs always fail in MPI_Win_create, and most jobs never call it, so that is not worth another slow init.
    return trial.outcome == Outcome::kHung || !budget_.init_is_slow();
  }

  std::optional<Tried> find_best() {
    const bool is_brief = probes_explain_a_hang(situation_);
    const TrialLimits limits = is_brief ? budget_.brief() : budget_.full();
    log_info("trying the job as configured, with {:.0f} s for MPI_Init{}", limits.init,
             is_brief ? ", since a failed probe makes a hang likely" : "");
    configured_ = attempt({}, limits);
    if (needs_repeat(configured_.trial)) repeat_trial(configured_);
    if (!configured_.trial.limit.empty()) return std::nullopt;
    if (usable(configured_)) return speed_up();
    log_info("looking for a fallback, since the job as configured is unusable: {}", why_unusable(configured_));
    std::optional<Tried> best = repair();
    if (best && is_brief && hung_in_init(configured_.trial) && budget_.was_too_short(limits)) {
      repeat_trial(configured_);
      if (usable(configured_)) return speed_up();
    }
    return best;
  }

  Decision give_up(const Trial& decisive) {
    decision_.transport = configured_.trial.transport;
    const bool may_be_slow = hung_in_init(decisive) && situation_.bad_marks.empty() && situation_.suspicions.empty() &&
                             !names_dead_network(situation_) &&
                             all(decision_.trials, [](const Trial& trial) { return trial.step <= Step::kInit; });
    if (!decisive.limit.empty()) {
      decision_.findings = {explain_limit(decisive)};
    } else if (may_be_slow) {
      decision_.kind = DecisionKind::kInitTimedOut;
      decision_.findings = {explain_slow_init(decision_.trials)};
    } else {
      decision_.findings = {explain_no_working_transport(situation_, decision_.trials)};
    }
    log_info("giving up: {}", decision_.findings[0].message);
    return decision_;
  }

  // Empty if the job can run with this candidate.
  [[nodiscard]] std::string why_unusable(const Tried& tried) const {
    if (!tried.trial.carries_messages()) return fmt::format("its trial stopped in {}", describe_step(tried.trial.step));
    if (const auto word = forbidden_word(tried.trial.transport, situation_.settings.forbid); !word.empty())
      return "MPITUNE_FORBID excludes " + word;
    return is_marked(situation_.bad_marks, tried.candidate.name) ? "an earlier start failed with it" : "";
  }
  [[nodiscard]] bool usable(const Tried& tried) const { return why_unusable(tried).empty(); }

  // Windows that do not work will take a trial of their own.
  [[nodiscard]] bool may_improve() const {
    return budget_.may_improve(configured_.trial.outcome == Outcome::kOk ? 0 : 1);
  }

  // An advantage on the same transport is most likely noise, and not worth another slow init.
  [[nodiscard]] bool may_repeat(const Tried& challenger, const Tried& incumbent) const {
    return may_improve() && !(budget_.init_is_slow() && challenger.trial.transport == incumbent.trial.transport);
  }

  void discover() {
    if (!std::exchange(discovered_, true)) situation_.discovery = runner_.discover();
  }

  // Latency can halve from one run to the next, so an advantage must hold on fresh runs of both, interleaved.
  Contest contest(const Tried& challenger, const Tried& incumbent) {
    Trials ours = {challenger.trial};
    Trials theirs = {incumbent.trial};
    const bool only_drops_slow = only_drops_slow_networks(challenger.trial, incumbent.trial, situation_);
    for (Advantage advantage; (advantage = advantage_of(ours, theirs, only_drops_slow)).gain != Gain::kNone;) {
      // Init time is steadier, and repeating the slow side would cost more than the verdict gains.
      const size_t runs_needed = advantage.gain == Gain::kInit ? 1 : advantage.factor > 4 ? 2 : 3;
      log_info("\"{}\" has {:.1f} times better {} than \"{}\", after {} of {} runs", challenger.candidate.name,
               advantage.factor, name_of(advantage.gain), incumbent.candidate.name, ours.size(), runs_needed);
      if (ours.size() >= runs_needed) return Contest::kWon;
      if (budget_.init_is_slow() && !may_repeat(challenger, incumbent)) return Contest::kLost;
      if (advantage.factor < 10 && !budget_.init_is_slow()) theirs.push_back(run(incumbent.candidate, budget_.full()));
      ours.push_back(run(challenger.candidate, budget_.usual()));
      if (!ours.back().carries_messages()) return Contest::kChallengerFailed;
    }
    return Contest::kLost;
  }

  // The challenger is the last attempt. Noise only ever slows a run, so one that should win by far may start anew.
  bool beats(Tried& challenger, const Tried& incumbent) {
    constexpr int kChances = 4;
    const bool should_win =
        shows_large_gain(challenger.trial, incumbent.trial) ||
        (uses_slow_network(incumbent.trial, situation_) && !uses_slow_network(challenger.trial, situation_));
    for (int chance = 1;; ++chance) {
      const Contest result = contest(challenger, incumbent);
      log_info("\"{}\" against \"{}\": {}", challenger.candidate.name, incumbent.candidate.name, name_of(result));
      if (result != Contest::kLost) return result == Contest::kWon;
      if (!should_win || chance == kChances || !may_repeat(challenger, incumbent)) return false;
      const Trial fresh = run(challenger.candidate, budget_.usual());
      if (!(fresh.transport == challenger.trial.transport) || takes_away(fresh, challenger.trial, situation_))
        return false;
      decision_.trials.back() = challenger.trial = fresh;
    }
  }

  // A single mark is enough to give up a gain, unless the gain is RDMA.
  [[nodiscard]] bool may_win_for_speed(const Tried& tried, const Trial& before) const {
    std::string objection = why_unusable(tried);
    if (objection.empty() && takes_away(tried.trial, before, situation_))
      objection = "the program could lose a feature";
    if (objection.empty() && is_marked(situation_.suspicions, tried.candidate.name) &&
        !situation_.is_on_rdma(tried.trial.transport))
      objection = "an earlier start may have failed because of it";
    if (!objection.empty()) log_info("dropping \"{}\": {}", tried.candidate.name, objection);
    return objection.empty();
  }

  Tried speed_up() {
    if (situation_.several_hosts() && !situation_.fabrics().empty()) discover();
    Tried best = configured_;
    for (const auto& candidate : faster_candidates(situation_, configured_.trial)) {
      if (!may_improve()) {
        log_info("skipping \"{}\" and the rest: the time for tuning speed is used up", candidate.name);
        break;
      }
      log_info("trying \"{}\", which may be faster than \"{}\"", candidate.name, best.candidate.name);
      Tried tried = attempt(candidate, budget_.usual());
      if (may_win_for_speed(tried, configured_.trial) && beats(tried, best)) best = tried;
    }
    const auto lean = faster_init_candidate(situation_, best.trial);
    // If it fails in a real job, "as configured" is marked. The next start then goes without it.
    if (lean && !is_marked(situation_.suspicions, kAsConfigured) && (may_improve() || !budget_.init_is_slow())) {
      log_info("trying \"{}\", since MPI_Init took {:.0f} ms", lean->name, best.trial.init_ms);
      Tried tried = attempt(combine(best.candidate, *lean), budget_.usual());
      if (may_win_for_speed(tried, best.trial) && tried.trial.transport == best.trial.transport && beats(tried, best))
        best = tried;
    }
    return best;
  }

  [[nodiscard]] Drawbacks drawbacks(const Tried& tried) const {
    // What stalled in a real job is more likely the transport than the way in which it was asked for.
    const bool is_suspect =
        any(situation_.bad_marks, [&](const BadMark& mark) { return mark.transport == tried.trial.transport; });
    const bool leaves_rdma = !situation_.fabrics().empty() && tried.trial.transport.inter_node.runs_over_ip();
    return {is_suspect, leaves_rdma, !tried.trial.price.empty()};
  }

  [[nodiscard]] bool has_no_drawback(const std::optional<Tried>& best) const {
    return best && drawbacks(*best) == Drawbacks();
  }

  void consider(const Candidate& candidate, std::optional<Tried>& best, int reserved = 0) {
    // A search among hanging candidates must end while the user is still there.
    const bool has_time = has_no_drawback(best) ? budget_.may_improve() : budget_.may_search(reserved);
    if (was_tried(candidate.name)) return;
    if (!has_time) return log_info("skipping \"{}\": the time for the search is used up", candidate.name);
    log_info("trying \"{}\" as a fallback", candidate.name);
    Tried tried = attempt(candidate, keeps_to_rdma(candidate, situation_) ? budget_.full() : budget_.usual());
    if (!usable(tried)) return log_info("dropping \"{}\": {}", candidate.name, why_unusable(tried));
    if (!best || (drawbacks(tried) == drawbacks(*best) ? beats(tried, *best) : drawbacks(tried) < drawbacks(*best)))
      best = tried;
    log_info("\"{}\" works; the best fallback so far is \"{}\"", candidate.name, best->candidate.name);
  }

  // One with a price waits until all others have failed. If it keeps to RDMA it goes before TCP, which costs more.
  void consider_or_defer(const Candidate& candidate, std::optional<Tried>& best) {
    if (candidate.price.empty()) return consider(candidate, best, std::min(2, static_cast<int>(deferred_.size())));
    if (!keeps_to_rdma(candidate, situation_)) {
      log_info("leaving \"{}\" until last: {}", candidate.name, candidate.price);
      return deferred_.push_back(candidate);
    }
    if (!best || drawbacks(*best).is_suspect || drawbacks(*best).leaves_rdma) consider(candidate, best);
  }

  std::optional<Tried> repair() {
    std::optional<Tried> best;
    for (const Category category : likely_faults(situation_, configured_.trial)) {
      if (category == Category::kNetworkLibrary || !situation_.fabrics().empty()) discover();
      for (const auto& candidate : candidates_for(category, situation_)) {
        if (!(candidate.last_resort && best)) consider_or_defer(candidate, best);
      }
      // With a network known to be dead, the other categories alone would each hang on it again.
      if (category == Category::kNetwork && probes_discriminate(situation_.networks) && situation_.fabrics().empty())
        try_compounds(best);
      if (has_no_drawback(best)) return best;
    }
    try_compounds(best);
    for (const auto& candidate : deferred_) {
      if (!best || drawbacks(*best).is_suspect) consider(candidate, best);
    }
    return best;
  }

  void try_compounds(std::optional<Tried>& best) {
    if (!best) discover();
    for (const auto& candidate : compound_candidates(situation_)) {
      if (!best) consider_or_defer(candidate, best);
    }
  }

  [[nodiscard]] DecisionKind decision_kind() const {
    if (usable(configured_)) return DecisionKind::kHealthy;
    if (configured_.trial.carries_messages()) return DecisionKind::kJobFault;
    const bool probed = probes_discriminate(situation_.networks) && !decision_.candidate.network.empty();
    return probed ? DecisionKind::kProbeFault : DecisionKind::kTrialFault;
  }

  void work_around_windows(Tried chosen) {
    // Otherwise the job as configured has shown the same fault, and has been repeated.
    if (chosen.trial.step != configured_.trial.step && needs_repeat(chosen.trial)) repeat_trial(chosen);
    Tried best = chosen;
    Candidate& fix = decision_.window_workaround;
    // Only one-sided settings may change, and messages must go the same way as before.
    const auto gets_further = [&](const Candidate& candidate) {
      log_info("trying \"{}\", since \"{}\" stopped in {}", candidate.name, best.candidate.name,
               describe_step(best.trial.step));
      const Tried tried = attempt(combine(best.candidate, candidate), budget_.full());
      if (tried.trial.step <= best.trial.step || !(tried.trial.transport == chosen.trial.transport)) return false;
      best = tried;
      return true;
    };
    if (best.trial.step == Step::kWindow) {
      for (const auto& candidate : candidates_for(Category::kWindows, situation_)) {
        if (best.trial.step == Step::kWindow && budget_.may_search() && gets_further(candidate)) fix = candidate;
      }
      decision_.window_findings.push_back(explain_windows(situation_, chosen.trial, fix, best.trial));
    }
    if (best.trial.step == Step::kEmptyWindow) {
      const Trial refused = best.trial;
      fix.pad_empty_windows = gets_further({.name = "empty windows padded", .pad_empty_windows = true});
      decision_.window_findings.push_back(explain_empty_window(situation_, refused, fix.pad_empty_windows));
    }
  }

  TrialRunner& runner_;
  Situation situation_;
  TimeBudget budget_;
  Tried configured_;
  Candidates deferred_;
  bool discovered_ = false;
  Decision decision_;
};

}  // namespace

Decision search(TrialRunner& runner, Situation situation, bool sweep) {
  Search searcher(runner, std::move(situation));
  Decision decision = searcher.decide();
  if (!sweep) return decision;
  decision.trials = searcher.sweep();
  if (decision.kind == DecisionKind::kInitTimedOut) decision.kind = DecisionKind::kNothingWorked;
  return decision;
}

bool fits(const Decision& cached, const Situation& situation, const std::string& marks) {
  if (marks != cached.marks) return false;
  if (cached.kind == DecisionKind::kJobFault) return !situation.bad_marks.empty();
  return cached.kind != DecisionKind::kInitTimedOut ||
         situation.settings.trial_limit(situation.ranks) <= cached.trial_limit;
}

bool fault_has_gone(TrialRunner& runner, const Situation& situation, const Decision& cached) {
  if (cached.kind != DecisionKind::kTrialFault) return false;
  double passing_seconds = 0;
  for (const auto& trial : cached.trials) {
    if (trial.name == cached.candidate.name) passing_seconds = trial.seconds;
  }
  // A trial that fails does so by itself, so the whole limit costs nothing. A hang would cost it at every start.
  const bool hung = !cached.trials.empty() && cached.trials[0].outcome == Outcome::kHung;
  TrialLimits limits = TimeBudget(situation.settings.trial_limit(situation.ranks)).full();
  if (hung)
    limits = {std::min(limits.init, 1.5 + 2 * passing_seconds), std::min(limits.step, 1.5 + 2 * passing_seconds)};
  return runner.run_trial({}, limits).carries_messages();
}

}  // namespace mpitune
