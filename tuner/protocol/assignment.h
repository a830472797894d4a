// A rank hands the tuning to an agent, a process of its own: whatever goes wrong there, the rank is unharmed.
//
//   rank:  Assignment
//   agent: TuningSpan and TrialResult as they come; at last, on rank 0, FinalVerdict. Any failure is "error" with a
//   text.
//
// The rank ends its agent by closing the channel.
#pragma once

#include "common/channel.h"
#include "common/settings.h"
#include "common/span.h"
#include "platform/launcher.h"
#include "platform/mpi_identity.h"
#include "tuner/model/verdict.h"
#include "tuner/rendezvous/roll_call.h"

namespace mpitune {

struct Assignment {
  Settings settings;
  Launcher launcher;
  MpiIdentity mpi;
  std::string overlay_name;
  HostPlace place;
  Roster roster;  // on rank 0 alone
  Variables environment;
  int thread_level = -1;
  bool sweep = false;
  MPITUNE_MESSAGE(Assignment, settings, launcher, mpi, overlay_name, place, roster, environment, thread_level, sweep)
};

struct TuningSpan {
  Span span;
  MPITUNE_MESSAGE(TuningSpan, span)
};
struct TrialResult {
  Trial trial;
  MPITUNE_MESSAGE(TrialResult, trial)
};
struct FinalVerdict {
  Verdict verdict;
  MPITUNE_MESSAGE(FinalVerdict, verdict)
};
using AgentMessage = std::variant<TuningSpan, TrialResult, FinalVerdict>;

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
