// A rank hands the tuning to an agent, a process of its own: whatever goes wrong there, the rank is unharmed.
//
//   rank:  "assignment" Assignment; then the answer to each request
//   agent: "post" [KEY, VALUE] and "peek" KEY, for the rank's key-value store; "span" Span; "progress" Trial;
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
  bool sweep = false;
  MPITUNE_FIELDS(settings, launcher, mpi, roster, environment, thread_level, sweep)
};

// Raised on the key-value store by a rank whose agent has failed, with the cause.
constexpr const char* kTuningBroken = "tuning-broken";
constexpr const char* kVerdictKey = "verdict";

// `mpitune tune` sets this variable, and reads the lines with this prefix from the job's stderr.
constexpr const char* kSweepVariable = "_MPITUNE_SWEEP";
constexpr std::string_view kSweepPrefix = "mpitune-sweep ";

struct SweepVerdict {
  std::string mpi;
  bool settled = false;
  std::string candidate;
  std::string window_workaround;
  bool pads_empty_windows = false;
  bool same_on_all_hosts = true;
  Variables settings;
  MPITUNE_FIELDS_WITH_KEYS("mpi, settled, candidate, window_mend, pads_empty_windows, same_on_all_hosts, settings", mpi,
                           settled, candidate, window_workaround, pads_empty_windows, same_on_all_hosts, settings)
};

}  // namespace mpitune
