#include "tuner/policy/search.h"

#include "tuner/policy/compare.h"
#include "tuner/policy/explain.h"
#include "tuner/policy/options.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

struct Tried {
  Candidate candidate;
  Trial trial;
};

enum class Contest { kWon, kLost, kBrokeDown };

class Search {
 public:
  Search(Lab& lab, Situation situation)
      : lab_(lab), situation_(std::move(situation)), limit_(situation_.settings.trial_limit(situation_.ranks)) {}

  Decision decide() {
    decision_.probes = probe_signature(situation_.networks);
    const Tried configured = attempt({}, init_limit_as_configured(situation_));
    const std::optional<Tried> best = usable(configured) ? speed_up(configured) : repair(configured);
    if (!best) {
      decision_.findings = {explain_no_way(situation_, decision_.trials)};
      decision_.transport = configured.trial.transport;
      return decision_;
    }
    decision_.candidate = best->candidate;
    decision_.transport = best->trial.transport;
    decision_.standing = standing_after(configured);
    decision_.findings = explain_choice(situation_, configured.trial, best->candidate, best->trial);
    mend_windows(*best);
    return decision_;
  }

  Trials survey() {
    discover();
    for (const auto& candidate : list_candidates(situation_)) {
      // On a network that has been given up, every other candidate would only show that fault again.
      const bool builds_on_choice =
          candidate.aspect == Aspect::kWindows || (!decision_.candidate.network.empty() && candidate.network.empty());
      const Candidate whole = builds_on_choice ? combine(decision_.candidate, candidate) : candidate;
      if (!was_tried(whole.name)) attempt(whole, limit_);
    }
    return decision_.trials;
  }

 private:
  [[nodiscard]] bool was_tried(const std::string& name) const {
    return any(decision_.trials, [&](const Trial& trial) { return trial.name == name; });
  }

  // A search among hanging candidates must end while the user is still there.
  [[nodiscard]] bool out_of_time(bool have_one) const { return spent_ > (have_one ? 5 : 16) * limit_; }

  Trial run(const Candidate& candidate, double init_limit) {
    Trial trial = lab_.run_trial(candidate, {init_limit, limit_});
    trial.price = candidate.price;
    spent_ += trial.seconds;
    return trial;
  }

  Tried attempt(const Candidate& candidate, double init_limit) {
    const auto ruled_out = probe_failure(candidate, situation_);
    decision_.trials.push_back(ruled_out ? *ruled_out : run(candidate, init_limit));
    return {candidate, decision_.trials.back()};
  }

  Tried attempt(const Candidate& candidate) { return attempt(candidate, init_limit_of(candidate, situation_)); }

  [[nodiscard]] bool usable(const Tried& tried) const {
    return tried.trial.carries_messages() &&
           forbidden_word(tried.trial.transport, situation_.settings.forbid).empty() &&
           !any(situation_.bad_marks, [&](const BadMark& mark) { return mark.candidate == tried.candidate.name; });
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
      if (lead.factor < 10) theirs.push_back(run(incumbent.candidate, 4 * limit_));
      ours.push_back(run(challenger.candidate, limit_));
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
      if (!should_win || chance == kChances || out_of_time(true)) return false;
      const Trial fresh = run(challenger.candidate, limit_);
      if (!(fresh.transport == challenger.trial.transport) || takes_away(fresh, challenger.trial, situation_))
        return false;
      decision_.trials.back() = challenger.trial = fresh;
    }
  }

  Tried speed_up(const Tried& configured) {
    if (situation_.several_hosts() && !situation_.fabrics().empty()) discover();
    Tried best = configured;
    for (const auto& candidate : faster_candidates(situation_, configured.trial)) {
      if (out_of_time(true)) break;
      Tried tried = attempt(candidate, limit_);
      if (usable(tried) && !takes_away(tried.trial, configured.trial, situation_) && beats(tried, best)) best = tried;
    }
    if (const auto lean = leaner_start(situation_, best.trial)) {
      Tried tried = attempt(combine(best.candidate, *lean), limit_);
      if (usable(tried) && tried.trial.transport == best.trial.transport &&
          !takes_away(tried.trial, best.trial, situation_) && beats(tried, best)) {
        best = tried;
      }
    }
    return best;
  }

  void consider(const Candidate& candidate, std::optional<Tried>& best) {
    if (out_of_time(best.has_value()) || was_tried(candidate.name)) return;
    Tried tried = attempt(candidate);
    if (!usable(tried)) return;
    if (!best || (is_suspect(*best) != is_suspect(tried) ? is_suspect(*best) : beats(tried, *best))) best = tried;
  }

  // What stalled in a real job is more likely the transport than the way in which it was asked for.
  [[nodiscard]] bool is_suspect(const Tried& tried) const {
    return any(situation_.bad_marks, [&](const BadMark& mark) { return mark.transport == tried.trial.transport; });
  }

  std::optional<Tried> repair(const Tried& configured) {
    std::optional<Tried> best;
    for (const Aspect aspect : suspects(situation_, configured.trial)) {
      if (aspect == Aspect::kEngine || !situation_.fabrics().empty()) discover();
      for (const auto& candidate : candidates_for(aspect, situation_)) {
        if (!(candidate.last_resort && best)) consider(candidate, best);
      }
      // With a network known to be dead, the other aspects alone would each hang on it again.
      if (aspect == Aspect::kNetwork && probes_discriminate(situation_.networks) && situation_.fabrics().empty())
        try_compounds(best);
      // TCP ends the search only where nothing faster could exist.
      if (best && !is_suspect(*best) &&
          (situation_.fabrics().empty() || !runs_over_ip(best->trial.transport.inter_node)))
        return best;
    }
    try_compounds(best);
    return best;
  }

  void try_compounds(std::optional<Tried>& best) {
    if (!best) discover();
    for (const auto& candidate : compound_candidates(situation_)) {
      if (!best) consider(candidate, best);
    }
  }

  [[nodiscard]] Standing standing_after(const Tried& configured) const {
    if (usable(configured)) return Standing::kHealthy;
    if (configured.trial.carries_messages()) return Standing::kJobFault;
    const bool probed = probes_discriminate(situation_.networks) && !decision_.candidate.network.empty();
    return probed ? Standing::kProbeFault : Standing::kTrialFault;
  }

  void mend_windows(const Tried& chosen) {
    Tried best = chosen;
    Candidate& mend = decision_.window_mend;
    // Only one-sided settings may change, and messages must go the same way as before.
    const auto gets_further = [&](const Candidate& candidate) {
      const Tried tried = attempt(combine(best.candidate, candidate), 4 * limit_);
      if (tried.trial.step <= best.trial.step || !(tried.trial.transport == chosen.trial.transport)) return false;
      best = tried;
      return true;
    };
    if (best.trial.step == Step::kWindow) {
      for (const auto& candidate : candidates_for(Aspect::kWindows, situation_)) {
        if (best.trial.step == Step::kWindow && !out_of_time(false) && gets_further(candidate)) mend = candidate;
      }
      decision_.window_findings.push_back(explain_windows(situation_, chosen.trial, mend, best.trial));
    }
    if (best.trial.step == Step::kEmptyWindow) {
      const Trial refused = best.trial;
      mend.pad_empty_windows = gets_further({.name = "empty windows padded", .pad_empty_windows = true});
      decision_.window_findings.push_back(explain_empty_window(situation_, refused, mend.pad_empty_windows));
    }
  }

  Lab& lab_;
  Situation situation_;
  double limit_;
  double spent_ = 0;
  bool discovered_ = false;
  Decision decision_;
};

}  // namespace

Decision search(Lab& lab, Situation situation, bool survey) {
  Search searcher(lab, std::move(situation));
  Decision decision = searcher.decide();
  if (survey) decision.trials = searcher.survey();
  return decision;
}

bool fault_has_gone(Lab& lab, const Situation& situation, const Decision& cached) {
  if (cached.standing != Standing::kTrialFault) return false;
  double passing_seconds = 0;
  for (const auto& trial : cached.trials) {
    if (trial.name == cached.candidate.name) passing_seconds = trial.seconds;
  }
  const double limit = std::min(situation.settings.trial_limit(situation.ranks), 1.5 + 2 * passing_seconds);
  return lab.run_trial({}, {limit, limit}).carries_messages();
}

}  // namespace mpitune
