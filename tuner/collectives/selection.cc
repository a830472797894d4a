#include "tuner/collectives/selection.h"

#include <span>

namespace mpitune {
namespace {

constexpr uint64_t kLightCallsPerAgreement = 256;  // an agreement costs about as much as one of them
constexpr double kMarginToStay = 1.05;
constexpr double kSecondLookWithin = 1.3;

uint64_t timed_calls(uint32_t weight) { return std::clamp<uint64_t>(64 / weight, 2, kMostTimedCalls); }

}  // namespace

Selection::Selection(const CallClass& calls, const Alternatives& alternatives,
                     const std::optional<AlgorithmChoice>& cached, bool is_thrifty)
    : alternatives_(alternatives), weight_(calls.weight()), is_thrifty_(is_thrifty), has_free_try_(!cached) {
  if (cached && alternatives.has(cached->algorithm)) choice_ = *cached;
  // Timing another algorithm would change the bits of some results, and not the same ones in every run.
  if (alternatives.count == 0 || (cached && calls.is_inexact)) {
    stretch_ = {choice_.algorithm, UINT64_MAX};
  } else if (cached) {
    rest();
  } else {
    stretch_ = {Algorithm::kDefault, is_thrifty ? kLightCallsPerAgreement / 4 / weight_ : 2};
  }
}

void Selection::give_up() {
  choice_ = {};
  stretch_ = {Algorithm::kDefault, UINT64_MAX};
}

void Selection::advance(const Timing& timing) {
  calls_ += stretch_.calls;
  if (stage_ == Stage::kRest) return time(Stage::kIncumbent);
  account(timing);
  if (stage_ == Stage::kIncumbent) {
    incumbent_ = timing;
    return after_incumbent();
  }
  // Sizes differ within a class, and an alternative must not win by getting the smaller calls.
  const double handicap = *challenger_ != Algorithm::kDefault && timing.bytes < incumbent_.bytes
                              ? incumbent_.bytes / std::max(timing.bytes, 1.0)
                              : 1;
  rounds_.at(round_count_++) = {static_cast<float>(incumbent_.least), static_cast<float>(incumbent_.mean),
                                static_cast<float>(timing.least * handicap),
                                static_cast<float>(timing.mean * handicap)};
  *challenger_ == Algorithm::kDefault ? judge_default() : judge_alternative();
}

// Calls that were not timed are taken to have lasted as long as the shortest of the next timed ones.
void Selection::account(const Timing& timing) {
  const auto timed = static_cast<double>(stretch_.calls);
  const auto untimed = static_cast<double>(calls_ - calls_accounted_ - stretch_.calls);
  const double seconds = timed * timing.mean + untimed * timing.least;
  calls_accounted_ = calls_;
  seconds_ += seconds;
  credit_ += kShareOfTime * seconds - timing.overhead;
  if (stretch_.algorithm == Algorithm::kDefault) default_seconds_ = timing.mean;
  if (stage_ == Stage::kIncumbent) {
    credit_ += kShareOfSavings * seconds * (choice_.gain - 1);
  } else if (stretch_.algorithm != Algorithm::kDefault) {
    credit_ -= timed * std::max(timing.mean - incumbent_.mean, 0.0);
  }
}

void Selection::after_incumbent() {
  if (!challenger_ && choice_.algorithm != Algorithm::kDefault && is_thrifty_) challenger_ = Algorithm::kDefault;
  challenger_ || pick_challenger() ? time(Stage::kChallenger) : rest();
}

bool Selection::pick_challenger() {
  const double reserve = static_cast<double>(timed_calls(weight_)) * incumbent_.mean;
  if (calls_ < next_cycle_) return false;
  if (is_thrifty_ && (seconds_ < kWorthwhileTime || (!has_free_try_ && credit_ < reserve))) return false;
  while (next_alternative_ < alternatives_.count) {
    const Algorithm next = alternatives_.algorithms.at(next_alternative_++);
    if (next == choice_.algorithm) continue;
    challenger_ = next;
    has_free_try_ = false;
    return true;
  }
  next_alternative_ = 0;
  next_cycle_ = 8 * calls_;
  return false;
}

// Noise only ever adds time. So a round is won only by beating the incumbent's best call of the whole contest, as well
// as its mean in that round. The first round may open connections, and only shows whether to go on.
void Selection::judge_alternative() {
  const std::span<const Round> rounds(rounds_.data(), round_count_);
  float incumbent_least = rounds[0].incumbent_least;
  float challenger_least = rounds[0].challenger_least;
  for (const Round& round : rounds) {
    incumbent_least = std::min(incumbent_least, round.incumbent_least);
    challenger_least = std::min(challenger_least, round.challenger_least);
  }
  int wins = 0;
  int losses = 0;
  double incumbent_total = 0;
  double challenger_total = 0;
  for (const Round& round : rounds.subspan(1)) {
    const bool is_won =
        round.challenger_least * kMargin < incumbent_least && round.challenger_mean * kMargin < round.incumbent_mean;
    ++(is_won ? wins : losses);
    incumbent_total += round.incumbent_mean;
    challenger_total += round.challenger_mean;
  }
  if (wins >= 3 + 2 * losses && challenger_total * kMargin < incumbent_total) {
    const double gain = std::min<double>(incumbent_total / challenger_total, incumbent_least / challenger_least);
    choice_ = {*challenger_, choice_.gain * gain};
    return conclude();
  }
  const bool gets_second_look = round_count_ == 1 && challenger_least < kSecondLookWithin * incumbent_least;
  const bool is_hopeless = (challenger_least * kMargin >= incumbent_least && !gets_second_look) || losses > 2;
  is_hopeless || round_count_ == kMostRounds ? conclude() : time(Stage::kIncumbent);
}

// One round in which the incumbent is not ahead may be noise. It goes once it has lost two more than it has won.
void Selection::judge_default() {
  int lead = 0;
  for (const Round& round : std::span<const Round>(rounds_.data(), round_count_)) {
    const bool is_ahead = round.incumbent_least * kMarginToStay < round.challenger_least &&
                          round.incumbent_mean * kMarginToStay < round.challenger_mean;
    lead += is_ahead ? 1 : -1;
  }
  if (lead > 0) {
    round_count_ = 0;
    challenger_.reset();
    return pick_challenger() ? time(Stage::kChallenger) : rest();
  }
  if (lead > -2 && round_count_ < kMostRounds) return time(Stage::kIncumbent);
  choice_ = {};
  conclude();
}

void Selection::conclude() {
  ++verdicts_;
  round_count_ = 0;
  challenger_.reset();
  rest();
}

// Rests grow with the calls made so far. Those of another algorithm than the default stop growing, to keep watch.
void Selection::rest() {
  const uint64_t least = kLightCallsPerAgreement / weight_;
  uint64_t calls = std::max(calls_, least);
  if (choice_.algorithm != Algorithm::kDefault) {
    calls = std::clamp(2 * calls_, 4 * least, std::max(256 * timed_calls(weight_), 4 * least));
  } else if (seconds_ < kWorthwhileTime && incumbent_.least > 0) {
    const double missing = std::min((kWorthwhileTime - seconds_) / incumbent_.least, 4.0 * static_cast<double>(calls));
    calls = std::max(static_cast<uint64_t>(missing), least / 4);
  }
  stage_ = Stage::kRest;
  stretch_ = {choice_.algorithm, is_thrifty_ ? calls : 1};
}

void Selection::time(Stage stage) {
  stage_ = stage;
  stretch_ = {stage == Stage::kChallenger ? *challenger_ : choice_.algorithm, timed_calls(weight_), true};
}

}  // namespace mpitune
