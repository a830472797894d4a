#include "tuner/policy/search.h"

#include <compare>
#include <optional>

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

enum class Contest { kWon, kLost, kBrokeDown };

// What speaks against a candidate that works, the worst first.
struct Drawbacks {
  bool is_suspect = false;
  bool leaves_rdma = false;
  bool has_price = false;
  auto operator<=>(const Drawbacks&) const = default;
};

bool hung_in_init(const Trial& trial) { return trial.outcome == Outcome::kHung && trial.step == Step::kInit; }

class Search {
 public:
  Search(Lab& lab, Situation situation)
      : lab_(lab), situation_(std::move(situation)), patience_(situation_.settings.trial_limit(situation_.ranks)) {}

  Decision decide() {
    decision_.probes = probe_signature(situation_.networks);
    decision_.trial_limit = situation_.settings.trial_limit(situation_.ranks);
    const std::optional<Tried> best = find_best();
    if (!best || !best->trial.limit.empty()) return give_up(best ? best->trial : configured_.trial);
    decision_.candidate = best->candidate;
    decision_.transport = best->trial.transport;
    decision_.standing = standing();
    decision_.findings = explain_choice(situation_, configured_.trial, best->candidate, best->trial);
    work_around_windows(*best);
    return decision_;
  }

  Trials sweep() {
    discover();
    for (const auto& candidate : list_candidates(situation_)) {
      // On a network that has been given up, every other candidate would only show that fault again.
      const bool builds_on_choice =
          candidate.aspect == Aspect::kWindows || (!decision_.candidate.network.empty() && candidate.network.empty());
      const Candidate whole = builds_on_choice ? combine(decision_.candidate, candidate) : candidate;
      if (!was_tried(whole.name)) attempt(whole, patience_.usual());
    }
    return decision_.trials;
  }

 private:
  [[nodiscard]] bool was_tried(const std::string& name) const {
    return any(decision_.trials, [&](const Trial& trial) { return trial.name == name; });
  }

  Trial run(const Candidate& candidate, const TrialLimits& limits) {
    Trial trial = lab_.run_trial(candidate, limits);
    patience_.note(trial, limits);
    trial.price = candidate.price;
    if (trial.carries_messages()) trial.price = join_prices(trial.price, measured_losses(trial, configured_.trial));
    return trial;
  }

  Tried attempt(const Candidate& candidate, const TrialLimits& limits) {
    const auto ruled_out = probe_failure(candidate, situation_);
    decision_.trials.push_back(ruled_out ? *ruled_out : run(candidate, limits));
    return {candidate, decision_.trials.back()};
  }

  // One late step or one crash may be the host's doing. Of two runs, the one that got further counts.
  void look_again(Tried& tried) {
    const Trial again = run(tried.candidate, patience_.second_look());
    if (again.step <= tried.trial.step) return;
    if (tried.trial.outcome == Outcome::kHung && tried.trial.step > Step::kInit) patience_.allow_slow_steps();
    tried.trial = again;
    for (auto& trial : decision_.trials) {
      if (trial.name == again.name) trial = again;
    }
  }

  // A hang in the init has had its long wait already, and a probe is a second look too.
  [[nodiscard]] bool needs_second_look(const Trial& trial) const {
    if (trial.outcome == Outcome::kOk || !trial.limit.empty() || hung_in_init(trial)) return false;
    if (!trial.carries_messages()) return !probes_explain_a_hang(situation_);
    // Many MPIs always refuse a window, in jobs that make none, and are not worth another slow init.
    return trial.outcome == Outcome::kHung || !patience_.init_is_slow();
  }

  std::optional<Tried> find_best() {
    const bool is_brief = probes_explain_a_hang(situation_);
    const TrialLimits limits = is_brief ? patience_.brief() : patience_.full();
    configured_ = attempt({}, limits);
    if (needs_second_look(configured_.trial)) look_again(configured_);
    if (!configured_.trial.limit.empty()) return std::nullopt;
    if (usable(configured_)) return speed_up();
    std::optional<Tried> best = repair();
    if (best && is_brief && hung_in_init(configured_.trial) && patience_.was_too_short(limits)) {
      look_again(configured_);
      if (usable(configured_)) return speed_up();
    }
    return best;
  }

  Decision give_up(const Trial& telling) {
    decision_.transport = configured_.trial.transport;
    const bool may_be_slow = hung_in_init(telling) && situation_.bad_marks.empty() && situation_.suspicions.empty() &&
                             !names_dead_network(situation_) &&
                             all(decision_.trials, [](const Trial& trial) { return trial.step <= Step::kInit; });
    if (!telling.limit.empty()) {
      decision_.findings = {explain_limit(telling)};
    } else if (may_be_slow) {
      decision_.standing = Standing::kUnproven;
      decision_.findings = {explain_slow_init(decision_.trials)};
    } else {
      decision_.findings = {explain_no_way(situation_, decision_.trials)};
    }
    return decision_;
  }

  [[nodiscard]] bool usable(const Tried& tried) const {
    return tried.trial.carries_messages() &&
           forbidden_word(tried.trial.transport, situation_.settings.forbid).empty() &&
           !is_marked(situation_.bad_marks, tried.candidate.name);
  }

  // Windows that do not work will take a trial of their own.
  [[nodiscard]] bool may_improve() const {
    return patience_.may_improve(configured_.trial.outcome == Outcome::kOk ? 0 : 1);
  }

  void discover() {
    if (!std::exchange(discovered_, true)) situation_.discovery = lab_.discover();
  }

  // Latency can halve from one run to the next, so a lead must hold on fresh runs of both, interleaved.
  Contest contest(const Tried& challenger, const Tried& incumbent) {
    Trials ours = {challenger.trial};
    Trials theirs = {incumbent.trial};
    for (Lead lead; (lead = lead_of(ours, theirs)).gain != Gain::kNone;) {
      // Init time is steadier, and repeating the slow side would cost more than the verdict gains.
      const size_t runs_needed = lead.gain == Gain::kInit ? 1 : lead.factor > 4 ? 2 : 3;
      if (ours.size() >= runs_needed) return Contest::kWon;
      if (patience_.init_is_slow() && !may_improve()) return Contest::kLost;
      if (lead.factor < 10 && !patience_.init_is_slow()) theirs.push_back(run(incumbent.candidate, patience_.full()));
      ours.push_back(run(challenger.candidate, patience_.usual()));
      if (!ours.back().carries_messages()) return Contest::kBrokeDown;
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
      if (result != Contest::kLost) return result == Contest::kWon;
      if (!should_win || chance == kChances || !may_improve()) return false;
      const Trial fresh = run(challenger.candidate, patience_.usual());
      if (!(fresh.transport == challenger.trial.transport) || takes_away(fresh, challenger.trial, situation_))
        return false;
      decision_.trials.back() = challenger.trial = fresh;
    }
  }

  // A single mark is enough to give up a gain, unless the gain is RDMA.
  [[nodiscard]] bool may_win_for_speed(const Tried& tried, const Trial& before) const {
    return usable(tried) && !takes_away(tried.trial, before, situation_) &&
           (!is_marked(situation_.suspicions, tried.candidate.name) || situation_.is_on_rdma(tried.trial.transport));
  }

  Tried speed_up() {
    if (situation_.several_hosts() && !situation_.fabrics().empty()) discover();
    Tried best = configured_;
    for (const auto& candidate : faster_candidates(situation_, configured_.trial)) {
      if (!may_improve()) break;
      Tried tried = attempt(candidate, patience_.usual());
      if (may_win_for_speed(tried, configured_.trial) && beats(tried, best)) best = tried;
    }
    const auto lean = leaner_start(situation_, best.trial);
    // Its marks are those of the job as configured, which then gets a start without it.
    if (lean && !is_marked(situation_.suspicions, kAsConfigured) && (may_improve() || !patience_.init_is_slow())) {
      Tried tried = attempt(combine(best.candidate, *lean), patience_.usual());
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

  [[nodiscard]] bool is_flawless(const std::optional<Tried>& best) const {
    return best && drawbacks(*best) == Drawbacks();
  }

  void consider(const Candidate& candidate, std::optional<Tried>& best, int reserved = 0) {
    // A search among hanging candidates must end while the user is still there.
    const bool has_time = is_flawless(best) ? patience_.may_improve() : patience_.may_search(reserved);
    if (!has_time || was_tried(candidate.name)) return;
    Tried tried = attempt(candidate, keeps_to_rdma(candidate, situation_) ? patience_.full() : patience_.usual());
    if (!usable(tried)) return;
    if (!best || (drawbacks(tried) == drawbacks(*best) ? beats(tried, *best) : drawbacks(tried) < drawbacks(*best)))
      best = tried;
  }

  // One with a price waits until all others have failed. If it keeps to RDMA it goes before TCP, which costs more.
  void offer(const Candidate& candidate, std::optional<Tried>& best) {
    if (candidate.price.empty()) return consider(candidate, best, std::min(2, static_cast<int>(deferred_.size())));
    if (!keeps_to_rdma(candidate, situation_)) return deferred_.push_back(candidate);
    if (!best || drawbacks(*best).is_suspect || drawbacks(*best).leaves_rdma) consider(candidate, best);
  }

  std::optional<Tried> repair() {
    std::optional<Tried> best;
    for (const Aspect aspect : suspects(situation_, configured_.trial)) {
      if (aspect == Aspect::kEngine || !situation_.fabrics().empty()) discover();
      for (const auto& candidate : candidates_for(aspect, situation_)) {
        if (!(candidate.last_resort && best)) offer(candidate, best);
      }
      // With a network known to be dead, the other aspects alone would each hang on it again.
      if (aspect == Aspect::kNetwork && probes_discriminate(situation_.networks) && situation_.fabrics().empty())
        try_compounds(best);
      if (is_flawless(best)) return best;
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
      if (!best) offer(candidate, best);
    }
  }

  [[nodiscard]] Standing standing() const {
    if (usable(configured_)) return Standing::kHealthy;
    if (configured_.trial.carries_messages()) return Standing::kJobFault;
    const bool probed = probes_discriminate(situation_.networks) && !decision_.candidate.network.empty();
    return probed ? Standing::kProbeFault : Standing::kTrialFault;
  }

  void work_around_windows(Tried chosen) {
    // Otherwise the job as configured has shown the same fault, and has had its second look.
    if (chosen.trial.step != configured_.trial.step && needs_second_look(chosen.trial)) look_again(chosen);
    Tried best = chosen;
    Candidate& fix = decision_.window_workaround;
    // Only one-sided settings may change, and messages must go the same way as before.
    const auto gets_further = [&](const Candidate& candidate) {
      const Tried tried = attempt(combine(best.candidate, candidate), patience_.full());
      if (tried.trial.step <= best.trial.step || !(tried.trial.transport == chosen.trial.transport)) return false;
      best = tried;
      return true;
    };
    if (best.trial.step == Step::kWindow) {
      for (const auto& candidate : candidates_for(Aspect::kWindows, situation_)) {
        if (best.trial.step == Step::kWindow && patience_.may_search() && gets_further(candidate)) fix = candidate;
      }
      decision_.window_findings.push_back(explain_windows(situation_, chosen.trial, fix, best.trial));
    }
    if (best.trial.step == Step::kEmptyWindow) {
      const Trial refused = best.trial;
      fix.pad_empty_windows = gets_further({.name = "empty windows padded", .pad_empty_windows = true});
      decision_.window_findings.push_back(explain_empty_window(situation_, refused, fix.pad_empty_windows));
    }
  }

  Lab& lab_;
  Situation situation_;
  Patience patience_;
  Tried configured_;
  Candidates deferred_;
  bool discovered_ = false;
  Decision decision_;
};

}  // namespace

Decision search(Lab& lab, Situation situation, bool sweep) {
  Search searcher(lab, std::move(situation));
  Decision decision = searcher.decide();
  if (!sweep) return decision;
  decision.trials = searcher.sweep();
  if (decision.standing == Standing::kUnproven) decision.standing = Standing::kUnsettled;
  return decision;
}

bool fits(const Decision& cached, const Situation& situation, const std::string& marks) {
  if (marks != cached.marks) return false;
  if (cached.standing == Standing::kJobFault) return !situation.bad_marks.empty();
  return cached.standing != Standing::kUnproven ||
         situation.settings.trial_limit(situation.ranks) <= cached.trial_limit;
}

bool fault_has_gone(Lab& lab, const Situation& situation, const Decision& cached) {
  if (cached.standing != Standing::kTrialFault) return false;
  double passing_seconds = 0;
  for (const auto& trial : cached.trials) {
    if (trial.name == cached.candidate.name) passing_seconds = trial.seconds;
  }
  // A trial that fails does so by itself, so the whole limit costs nothing. A hang would cost it at every start.
  const bool hung = !cached.trials.empty() && cached.trials[0].outcome == Outcome::kHung;
  TrialLimits limits = Patience(situation.settings.trial_limit(situation.ranks)).full();
  if (hung)
    limits = {std::min(limits.init, 1.5 + 2 * passing_seconds), std::min(limits.step, 1.5 + 2 * passing_seconds)};
  return lab.run_trial({}, limits).carries_messages();
}

}  // namespace mpitune
