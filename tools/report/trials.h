// The table of trials, as the screen, the page and `mpitune tune` show it. It is derived from what every report stores.
// It keeps a trial's two results apart, and leaves out the figures that are only noise:
// - those of a trial that could not carry messages;
// - all but the best of one transport, since noise only ever slows a run;
// - the times of MPI_Init, unless two of them differ by as much as the tuner would act on.
#pragma once

#include <string>
#include <vector>

#include "tracing/report/report.h"

namespace mpitune::report {

struct TrialResult {
  enum class Kind { kNotTested, kPassed, kChosen, kFailed };

  Kind kind = Kind::kNotTested;
  std::string word;  // "ok", "ok, chosen", "failed" or "hung"; "-" if it was not tested
};

struct TrialRow {
  std::string name;
  TrialResult messages;
  TrialResult one_sided;
  std::string step;       // where it failed, such as "in MPI_Init"
  std::string detail;     // the error
  double latency_us = 0;  // each figure is 0 if it is not to be shown
  double bandwidth_gbs = 0;
  double init_ms = 0;
  std::string same_transport_as;  // the row that has this one's latency and bandwidth

  [[nodiscard]] bool is_chosen() const {
    return messages.kind == TrialResult::Kind::kChosen || one_sided.kind == TrialResult::Kind::kChosen;
  }
};

struct TrialTable {
  std::vector<TrialRow> rows;  // one for each trial, in order
  bool has_init_times = false;
  std::string reason;    // why the chosen candidate won; empty if none did
  std::string footnote;  // says that figures were merged; empty if none were
};

TrialTable tabulate_trials(const Report& report);
// `baseline_is_ruled_out` says that "as configured" could not be chosen, even if it passed.
TrialTable tabulate_trials(const Tuning& tuning, bool baseline_is_ruled_out);

}  // namespace mpitune::report
