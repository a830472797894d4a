#pragma once

#include <string>

#include "common/finding.h"
#include "tuner/model/candidate.h"

namespace mpitune {

// How long a decision holds, and how to tell that it no longer does.
enum class Standing {
  kHealthy,     // for any hosts of this kind
  kProbeFault,  // works round a fault that the direct probes see
  kTrialFault,  // works round a fault that only a trial sees
  kJobFault,    // works round a fault that only the real job showed
  kUnsettled,   // nothing worked; never cached
  kUnproven,    // no trial got through MPI_Init, which may only be slow; nothing is changed
};
MPITUNE_ENUM_NAMES(Standing, "healthy", "probe-fault", "trial-fault", "job-fault", "unsettled", "unproven")

// What the trials decided. This is what the cache holds.
struct Decision {
  Standing standing = Standing::kUnsettled;
  Candidate candidate;
  Candidate window_workaround{.name = ""};
  Transport transport;  // as the trial saw it
  Trials trials;
  Findings findings;         // announced at start-up
  Findings window_findings;  // announced when the program makes a window that they concern
  std::string probes;        // the probes' signature
  std::string marks;         // the signature of the marks that were known
  double trial_limit = 0;    // seconds
  MPITUNE_FIELDS_WITH_KEYS(
      "standing, candidate, window_mend, transport, trials, findings, window_findings, probes, marks, trial_limit",
      standing, candidate, window_workaround, transport, trials, findings, window_findings, probes, marks, trial_limit)

  // The candidate to avoid if the real job fails. One that only starts sooner is the job as configured.
  [[nodiscard]] std::string answerable() const {
    return standing == Standing::kHealthy && !trials.empty() && trials[0].transport == transport ? kAsConfigured
                                                                                                 : candidate.name;
  }
};

enum class Source { kSkipped, kOff, kTrials, kCache };
MPITUNE_ENUM_NAMES(Source, "skipped", "off", "trials", "cache")

// What every rank is told.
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
