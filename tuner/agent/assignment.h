// A rank hands the tuning to an agent, a process of its own: whatever goes wrong there, the rank is unharmed.
//
//   rank:  "assignment" Assignment; then the answer to each request
//   agent: "post" [KEY, VALUE] and "peek" KEY, for the rank's board; "span" Span; "progress" Trial;
//          at last "verdict" Verdict (null but on rank 0) or "error" TEXT
#pragma once

#include "common/settings.h"
#include "platform/launcher.h"
#include "platform/mpi_identity.h"
#include "tuner/rendezvous/roll_call.h"

namespace mpitune {

struct Assignment {
  Settings settings;
  Launcher launcher;
  MpiIdentity mpi;
  Roster roster;
  Variables environment;
  int thread_level = -1;
  bool survey = false;
  MPITUNE_FIELDS(settings, launcher, mpi, roster, environment, thread_level, survey)
};

// Raised on the board by a rank whose agent has failed, with the cause.
constexpr const char* kTuningBroken = "tuning-broken";
constexpr const char* kVerdictKey = "verdict";

// `mpitune tune` sets this variable, and reads the lines with this prefix from the job's stderr.
constexpr const char* kSurveyVariable = "_MPITUNE_SURVEY";
constexpr std::string_view kSurveyPrefix = "mpitune-survey ";

struct SurveyVerdict {
  std::string mpi;
  bool settled = false;
  std::string candidate;
  std::string window_mend;
  bool pads_empty_windows = false;
  bool same_on_all_hosts = true;
  Variables settings;
  MPITUNE_FIELDS(mpi, settled, candidate, window_mend, pads_empty_windows, same_on_all_hosts, settings)
};

// The body of the agent's process.
int run_agent();

}  // namespace mpitune
