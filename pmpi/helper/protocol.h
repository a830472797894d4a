// What a rank and its host's helper say to each other.
//
//   the rank connects                    -> "ready" + the helper's pidfd
//   "hello" Hello + the rank's stderr    -> "welcome" with the folder for exchanges between hosts
//   "orders" + a socket, on which the helper writes one byte: kAllowTracing; kDescribe, which is answered there with
//       "snapshot" Snapshot; or the status with which to end the job
//   "lane" + a thread's Lane
//   "span" Span, "state" RankState, "communicator" CommunicatorNote
//   "notes" with members of RankNote to replace
//   "finding" Announcement               -> "answer" with the finding to print, or null if another rank has printed it
//   "has-met" [RANK...]                  -> "answer": whether any of them has joined a helper that this one can see
//   "finish" Fate, "end" Fate            -> "answer": whether results are being written. If so, the rank waits for
//                                           "written" or the end of the channel. "end" is for all hosts
#pragma once

#include "common/settings.h"
#include "platform/launcher.h"
#include "pmpi/checks/announcement.h"
#include "tracing/journal/notes.h"
#include "tuner/policy/situation.h"

namespace mpitune {

constexpr unsigned char kAllowTracing = 0;
constexpr unsigned char kDescribe = 1;
constexpr double kAnswerWithin = 15;          // seconds, after which a helper counts as stuck
constexpr unsigned kLongestConversion = 120;  // seconds
// The helper keeps this many definitions. A rank defines a communicator again when its definition is half as old.
constexpr uint32_t kCommunicatorsKept = 8192;

struct Hello {
  Settings settings;
  Launcher launcher;
  MpiIdentity mpi;
  std::string host;
  std::string program;
  std::string folder;
  std::vector<FunctionInfo> functions;
  MPITUNE_FIELDS(settings, launcher, mpi, host, program, folder, functions)
};

enum class Phase { kRollCall, kTuning, kInit, kRunning };
MPITUNE_ENUM_NAMES(Phase, "the roll call", "the tuning", "MPI_Init", "running")

enum class Attendance { kNotTaken, kSomeAbsent, kAllPresent };
MPITUNE_ENUM_NAMES(Attendance, "not-taken", "some-absent", "all-present")

struct RankState {
  Phase phase = Phase::kRollCall;
  Attendance attendance = Attendance::kNotTaken;
  bool speaks_to_launcher = true;
  bool handles_cancellation = false;  // the program catches SIGINT or SIGTERM, and may then exit with any status
  // Where to remember that the tuned candidate failed the real job; empty if none was tuned.
  std::string cache_entry;
  BadMark candidate;
  MPITUNE_FIELDS(phase, attendance, speaks_to_launcher, handles_cancellation, cache_entry, candidate)
};

}  // namespace mpitune
