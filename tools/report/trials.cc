#include "tools/report/trials.h"

#include <algorithm>
#include <array>
#include <map>

#include "tools/report/wording.h"

namespace mpitune::report {
namespace {

using ResultKind = TrialResult::Kind;

constexpr std::string_view kBaseline = "as configured";
// The least gains for which the tuner changes anything.
constexpr double kLatencyGain = 1.3;
constexpr double kBandwidthGain = 3;
constexpr double kInitGain = 1.5;
constexpr double kInitGainMs = 50;

struct StepName {
  std::string_view stored;
  std::string_view shown;
  bool is_one_sided = false;  // these steps come after all those that send messages
};

StepName step_of(const Trial& trial) {
  constexpr auto kSteps = std::to_array<StepName>({{"the direct probe", "a TCP test without MPI"},
                                                   {"the collective", "MPI_Allreduce"},
                                                   {"the window", "the MPI_Win_create test", true},
                                                   {"the empty window", "a window of size 0", true}});
  const std::string_view stored = trial.step ? std::string_view(*trial.step) : "";
  for (const StepName& step : kSteps) {
    if (step.stored == stored) return step;
  }
  return {stored, stored};
}

bool has_passed(const Trial& trial) { return trial.outcome == "ok"; }
bool carries_messages(const Trial& trial) { return has_passed(trial) || step_of(trial).is_one_sided; }

bool share_transport(const Trial& one, const Trial& other) {
  return one.transport && *one.transport != Transport() && one.transport == other.transport;
}

bool starts_sooner(double init_ms, double than_ms) {
  return init_ms > 0 && than_ms > kInitGain * init_ms && than_ms - init_ms > kInitGainMs;
}

bool has_lower_latency(const TrialRow& row, const TrialRow& than) {
  return row.latency_us > 0 && than.latency_us > kLatencyGain * row.latency_us;
}

bool has_higher_bandwidth(const TrialRow& row, const TrialRow& than) {
  return than.bandwidth_gbs > 0 && row.bandwidth_gbs > kBandwidthGain * than.bandwidth_gbs;
}

TrialRow row_of(const Trial& trial) {
  const TrialResult passed{ResultKind::kPassed, "ok"};
  const TrialResult failed{ResultKind::kFailed, trial.outcome};
  TrialRow row{trial.name, carries_messages(trial) ? passed : failed, has_passed(trial) ? passed : failed};
  if (!has_passed(trial)) {
    if (const std::string_view step = step_of(trial).shown; !step.empty()) row.step = fmt::format("in {}", step);
    row.detail = trial.detail.value_or("");
  }
  if (!carries_messages(trial)) {
    row.one_sided = {ResultKind::kNotTested, "-"};
    return row;
  }
  row.latency_us = trial.latency_us.value_or(0);
  row.bandwidth_gbs = trial.bandwidth_gbs.value_or(0);
  row.init_ms = trial.init_ms.value_or(0);
  return row;
}

class Tabulator {
 public:
  Tabulator(const Tuning& tuning, bool baseline_is_ruled_out)
      : tuning_(tuning), trials_(tuning.trials), baseline_is_ruled_out_(baseline_is_ruled_out) {
    for (const Trial& trial : trials_) {
      rows_.push_back(row_of(trial));
      if (!winner_ && trial.name == tuning.candidate && carries_messages(trial)) winner_ = rows_.size() - 1;
    }
  }

  TrialTable tabulate() {
    merge_transports();
    TrialTable table{.has_init_times = init_times_differ()};
    if (winner_) {
      mark_chosen(*winner_);
      table.reason = explain(*winner_);
    }
    for (TrialRow& row : rows_) row.init_ms = table.has_init_times ? row.init_ms : 0;
    if (any(rows_, [](const TrialRow& row) { return !row.same_transport_as.empty(); }))
      table.footnote = "Latency and bandwidth are shown once for each transport, from its best run.";
    table.rows = std::move(rows_);
    return table;
  }

 private:
  // Each transport's best figures go to the winner's row if it has that transport, and else to the first that has.
  void merge_transports() {
    std::map<std::pair<std::string, std::string>, size_t> holders;
    const auto holder_of = [&](size_t index) {
      const Transport transport = trials_[index].transport.value_or(Transport());
      if (transport == Transport() || !carries_messages(trials_[index])) return index;
      return holders.try_emplace({transport.intra_node.text(), transport.inter_node.text()}, index).first->second;
    };
    if (winner_) holder_of(*winner_);
    for (size_t index = 0; index < rows_.size(); ++index) {
      holders_.push_back(holder_of(index));
      if (holders_.back() == index) continue;
      TrialRow& row = rows_[index];
      TrialRow& holder = rows_[holders_.back()];
      const double latency = std::exchange(row.latency_us, 0);
      if (latency > 0 && (holder.latency_us == 0 || latency < holder.latency_us)) holder.latency_us = latency;
      holder.bandwidth_gbs = std::max(holder.bandwidth_gbs, std::exchange(row.bandwidth_gbs, 0));
      row.same_transport_as = holder.name;
    }
  }

  [[nodiscard]] bool init_times_differ() const {
    double shortest = 0;
    double longest = 0;
    for (const TrialRow& row : rows_) {
      if (row.init_ms > 0 && (shortest == 0 || row.init_ms < shortest)) shortest = row.init_ms;
      longest = std::max(longest, row.init_ms);
    }
    return starts_sooner(shortest, longest);
  }

  // Where the winner's windows fail, later trials add one-sided settings to it, and to its name.
  void mark_chosen(size_t winner) {
    const TrialResult chosen{ResultKind::kChosen, "ok, chosen"};
    rows_[winner].messages = chosen;
    if (has_passed(trials_[winner])) return;
    const std::string& name = trials_[winner].name;
    for (size_t index = winner + 1; index < trials_.size(); ++index) {
      const Trial& trial = trials_[index];
      if (!has_passed(trial) || trial.transport != trials_[winner].transport) continue;
      if (name != kBaseline && !trial.name.starts_with(name + ", ")) continue;
      if (!all(trial.settings, [&](const auto& setting) { return tuning_.settings.contains(setting.first); })) continue;
      rows_[index].one_sided = chosen;
      return;
    }
  }

  // A row that looks better than the winner's must not go unexplained.
  [[nodiscard]] std::string describe_rivals(size_t winner) const {
    for (const TrialRow& row : rows_) {
      if (!has_lower_latency(row, rows_[winner]) && !has_higher_bandwidth(row, rows_[winner])) continue;
      return fmt::format(
          "; \"{}\" looks faster, but that was not confirmed, or it would override a setting or lose a feature",
          row.name);
    }
    const bool has_rival = any(trials_, [&](const Trial& trial) {
      return &trial != &trials_[winner] && carries_messages(trial) && !share_transport(trial, trials_[winner]);
    });
    return has_rival ? ", and no other candidate was clearly better" : "";
  }

  [[nodiscard]] std::string explain(size_t winner) const {
    const std::string rivals = describe_rivals(winner);
    if (winner == 0 || trials_[0].name != kBaseline) return "it carries messages" + rivals;
    if (!carries_messages(trials_[0])) {
      return fmt::format("it carries messages, whereas \"{}\" {}{}{}{}", kBaseline, trials_[0].outcome,
                         rows_[0].step.empty() ? "" : " ", rows_[0].step, rivals);
    }
    if (baseline_is_ruled_out_)
      return fmt::format("\"{}\" passed its trial but was ruled out; see the findings", kBaseline);
    const Strings gains = gains_of(winner);
    return gains.empty() ? "it was faster in repeated trials" : join(gains, "; ");
  }

  [[nodiscard]] Strings gains_of(size_t winner) const {
    const TrialRow& ours = rows_[winner];
    const TrialRow& baseline = rows_[holders_[0]];
    Strings gains;
    const auto add = [&](std::string_view what, std::string_view unit, double own, double other,
                         std::string_view name) {
      gains.push_back(
          fmt::format("{} {}, against {} for \"{}\"", what, measure_text(own, unit), measure_text(other, unit), name));
    };
    if (has_lower_latency(ours, baseline)) {
      add("its latency is", "us", ours.latency_us, baseline.latency_us, kBaseline);
    } else if (has_higher_bandwidth(ours, baseline)) {
      add("its bandwidth is", "GB/s", ours.bandwidth_gbs, baseline.bandwidth_gbs, kBaseline);
    }
    for (size_t index = 0; index < winner; ++index) {
      if (holders_[index] != winner || !starts_sooner(ours.init_ms, rows_[index].init_ms)) continue;
      add("on the same transport, MPI_Init takes", "ms", ours.init_ms, rows_[index].init_ms, rows_[index].name);
      break;
    }
    return gains;
  }

  const Tuning& tuning_;
  const std::vector<Trial>& trials_;
  bool baseline_is_ruled_out_;
  std::vector<TrialRow> rows_;
  std::vector<size_t> holders_;  // for each row, the one that has its transport's figures
  std::optional<size_t> winner_;
};

}  // namespace

TrialTable tabulate_trials(const Tuning& tuning, bool baseline_is_ruled_out) {
  return Tabulator(tuning, baseline_is_ruled_out).tabulate();
}

// The site may forbid a transport that passes, and an earlier job may have failed on it. Then a warning names the
// replacement, whereas a choice for speed has at most a note.
TrialTable tabulate_trials(const Report& report) {
  const std::string quoted = '"' + report.tuning.candidate.value_or("") + '"';
  return tabulate_trials(report.tuning, any(report.findings, [&](const FindingEntry& finding) {
                           return finding.severity != Severity::kNote && contains(finding.message, quoted);
                         }));
}

}  // namespace mpitune::report
