// The result of tuning: the decision that the cache keeps, and the verdict that every rank applies.
#pragma once

#include <string>

#include "common/finding.h"
#include "tuner/model/candidate.h"

namespace mpitune {

// Why a decision was made. That determines how long it is cached, and how a later start checks it.
enum class DecisionKind {
  kHealthy,        // the job works as configured; it holds for any hosts of this kind
  kProbeFault,     // works round a fault that the direct probes see
  kTrialFault,     // works round a fault that only a trial sees
  kJobFault,       // works round a fault that only the real job showed
  kNothingWorked,  // never cached
  kInitTimedOut,   // no trial got through MPI_Init, which may only be slow; nothing is changed
};
MPITUNE_ENUM_NAMES(DecisionKind, "healthy", "probe-fault", "trial-fault", "job-fault", "unsettled", "unproven")

// What the trials decided. This is what the cache holds.
struct Decision {
  DecisionKind kind = DecisionKind::kNothingWorked;
  Candidate candidate;
  Candidate window_workaround{.name = ""};
  Transport transport;  // as the trial saw it
  Trials trials;
  Findings findings;         // announced at start-up
  Findings window_findings;  // announced when the program makes a window that they concern
  std::string probes;        // from probe_signature
  std::string marks;         // from mark_signature, of the marks that were known
  double trial_limit = 0;    // seconds
  MPITUNE_FIELDS_WITH_KEYS(
      "standing, candidate, window_mend, transport, trials, findings, window_findings, probes, marks, trial_limit",
      kind, candidate, window_workaround, transport, trials, findings, window_findings, probes, marks, trial_limit)

  // The candidate to avoid if the real job fails. One that only shortens MPI_Init counts as "as configured".
  [[nodiscard]] std::string candidate_to_blame() const {
    return kind == DecisionKind::kHealthy && !trials.empty() && trials[0].transport == transport ? kAsConfigured
                                                                                                 : candidate.name;
  }
};

enum class Source { kSkipped, kOff, kTrials, kCache, kParent };
MPITUNE_ENUM_NAMES(Source, "skipped", "off", "trials", "cache", "parent")

// What every rank is told. All ranks get the same one, and each resolves its changes for its own host.
struct Verdict {
  Source source = Source::kSkipped;
  Decision decision;
  Changes base;                   // the site's defaults, and workarounds that need no trial
  Findings findings;              // about this start alone
  Strings yielding_hosts;         // where waiting ranks must yield the core
  std::string cache_entry;        // under which a failure of the real job is remembered
  bool same_on_all_hosts = true;  // whether the changes resolve to the same variables everywhere
  bool end_job = false;
  MPITUNE_FIELDS(source, decision, base, findings, yielding_hosts, cache_entry, same_on_all_hosts, end_job)

  [[nodiscard]] Changes changes() const {
    Changes every = base;
    append(every, decision.candidate.changes);
    append(every, decision.window_workaround.changes);
    return every;
  }
};

}  // namespace mpitune
