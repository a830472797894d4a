// What a daemon keeps of a rank, so that a job that does not complete can be explained from its journals. It is stored
// as JSON text in the rank's metadata, so its members may be added to, and not renamed.
#pragma once

#include "daemon/diagnosis/job_view.h"
#include "platform/inspect/usage.h"

namespace mpitune {

enum class Language { kC, kFortran, kPython };
MPITUNE_ENUM_NAMES(Language, "C", "Fortran", "Python")

struct LastState {
  Phase phase = Phase::kRollCall;
  Language language = Language::kC;
  Variables settings;  // as in a JobView

  // The rank has not moved since `seen_at`. Only one that was blocked then has a snapshot and traffic.
  uint64_t seen_at = 0;
  ThreadViews threads;
  Snapshot snapshot;
  std::vector<PeerTotal> traffic;

  // The rest is set when the rank has gone, or the job is being ended.
  uint64_t went_at = 0;       // for a rank that has spoken its LastWords, the time of those
  std::optional<int> status;  // as from waitpid
  bool handles_cancellation = false;
  bool launcher_had_gone = false;
  std::string last_call;
  CodeAddress last_call_site;
  bool was_inside_call = false;
  std::string failed_call;  // the latest that has returned an error
  Stack last_stack;         // of the thread that crashed or exited
  bool overflowed_its_stack = false;
  Usage usage;
  MPITUNE_FIELDS(phase, language, settings, seen_at, threads, snapshot, traffic, went_at, status, handles_cancellation,
                 launcher_had_gone, last_call, last_call_site, was_inside_call, failed_call, last_stack,
                 overflowed_its_stack, usage)
};

}  // namespace mpitune
