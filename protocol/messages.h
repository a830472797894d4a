// What a rank and its host's daemon say to each other. A message of any other type is an error that ends the
// connection.
//
//   the rank connects     -> Ready
//   Hello                 -> Welcome
//   any RankMessage, in any order; those that have an answer name it
#pragma once

#include <variant>

#include "common/channel.h"
#include "common/settings.h"
#include "platform/launcher.h"
#include "protocol/announcement.h"
#include "protocol/buffer_use.h"
#include "protocol/snapshot.h"
#include "tracing/journal/metadata.h"
#include "tuner/model/situation.h"

namespace mpitune {

constexpr double kAnswerWithin = 15;          // seconds, after which a daemon counts as stuck
constexpr unsigned kLongestConversion = 120;  // seconds
// The daemon keeps this many definitions. A rank defines a communicator again when its definition is half as old.
constexpr uint32_t kCommunicatorsKept = 8192;

// What the watchdog must know of a function beyond its role.
enum class CallKind {
  kOrdinary,
  kBufferedSend,
  kSynchronousSend,
  kWaitsForAny,     // one of its requests is enough
  kFreesOrLooks,    // it takes requests, and waits for none
  kWaitsElsewhere,  // for a file or another job
};

constexpr Wait::SendMode send_mode_of(CallKind kind) {
  return kind == CallKind::kBufferedSend      ? Wait::kBuffered
         : kind == CallKind::kSynchronousSend ? Wait::kSynchronous
                                              : Wait::kStandard;
}

struct FunctionTable {
  std::vector<FunctionInfo> functions;
  std::vector<CallKind> kinds;  // in the same order

  // It travels as one string: destroying a long JSON array takes memory, and ends the process if there is none.
  [[nodiscard]] std::string text() const;
  static FunctionTable parse(std::string_view text);
};

// It comes with the daemon's pidfd.
struct Ready {
  MPITUNE_MESSAGE(Ready)
};

// It comes with the rank's stderr.
struct Hello {
  Settings settings;
  Launcher launcher;
  MpiIdentity mpi;
  std::string host;
  std::string program;
  std::string folder;
  FunctionTable table;
  MPITUNE_MESSAGE(Hello, settings, launcher, mpi, host, program, folder, table)
};

// It comes with a file in memory that all ranks of this daemon share, for the resolution of their Rendezvous.
struct Welcome {
  std::string overlay_name;        // of the socket for an Exchange; "" if the daemon could not start its overlay
  bool is_second_program = false;  // this rank has been here before
  std::string exchange_folder;     // as in ExchangeFolder, if it is open already
  MPITUNE_MESSAGE(Welcome, overlay_name, is_second_program, exchange_folder)
};

// Has the daemon open the output folder. The answer is an ExchangeFolder.
struct AskForFolder {
  MPITUNE_MESSAGE(AskForFolder)
};
struct ExchangeFolder {
  std::string path;  // where hosts that share the output folder can leave files for each other, or ""
  MPITUNE_MESSAGE(ExchangeFolder, path)
};

// kBeforeInit: the ranks have agreed at MPI_T_init_thread, and this one is back in the program.
enum class Phase { kRollCall, kTuning, kBeforeInit, kInit, kRunning };
MPITUNE_ENUM_NAMES(Phase, "the roll call", "the tuning", "the program before MPI_Init", "MPI_Init", "running")

enum class Attendance { kNotTaken, kSomeAbsent, kAllPresent };
MPITUNE_ENUM_NAMES(Attendance, "not-taken", "some-absent", "all-present")

struct RankState {
  Phase phase = Phase::kRollCall;
  Attendance attendance = Attendance::kNotTaken;
  bool missed_roll_call = false;  // through a failure of its own, so the others are waiting for it there
  bool speaks_to_launcher = true;
  bool handles_cancellation = false;  // the program catches SIGINT or SIGTERM, and may then exit with any status
  bool has_other_job = false;         // it was spawned, or has called a spawn, a connect or an accept
  // Where to remember that the tuned candidate failed the real job; empty if none was tuned.
  std::string cache_entry;
  BadMark candidate;
  MPITUNE_MESSAGE(RankState, phase, attendance, missed_roll_call, speaks_to_launcher, handles_cancellation,
                  has_other_job, cache_entry, candidate)
};

// It comes with a socket, on which the daemon writes orders of one byte: one of these two, or else the status with
// which to end the job.
struct OpenOrders {
  MPITUNE_MESSAGE(OpenOrders)
};
constexpr unsigned char kAllowTracing = 0;
constexpr unsigned char kDescribe = 1;  // it is answered there, with a Snapshot

// It comes with the memory of a thread's EventBuffer.
struct AddEventBuffer {
  MPITUNE_MESSAGE(AddEventBuffer)
};

// A span that has been sent before is replaced.
struct RecordSpan {
  Span span;
  MPITUNE_MESSAGE(RecordSpan, span)
};

struct DefineCommunicator {
  CommunicatorMetadata communicator;
  MPITUNE_MESSAGE(DefineCommunicator, communicator)
};

// Replaces those members of the rank's RankMetadata that it has.
struct UpdateMetadata {
  std::optional<int> ranks;
  std::optional<std::string> tuning;
  std::optional<Variables> settings;
  std::optional<Transport> transport;
  std::optional<Transport> trial_transport;
  std::optional<std::map<std::string, std::string>> peer_transports;
  std::optional<std::string> cpus;
  std::optional<Strings> counters;
  std::optional<CodeMap> code;
  std::optional<std::vector<CommunicatorBalance>> balances;
  std::optional<bool> has_unrecorded_thread;
  std::optional<HeldCommunicators> held_communicators;
  std::optional<std::vector<CollectiveChoice>> collectives;
  std::optional<std::vector<FencedAccess>> fenced_accesses;
  MPITUNE_MESSAGE(UpdateMetadata, ranks, tuning, settings, transport, trial_transport, peer_transports, cpus, counters,
                  code, balances, has_unrecorded_thread, held_communicators, collectives, fenced_accesses)
};

// The answer is a FindingToPrint.
struct RaiseFinding {
  Announcement announcement;
  MPITUNE_MESSAGE(RaiseFinding, announcement)
};
struct FindingToPrint {
  std::optional<Finding> finding;  // nothing if another rank has printed it
  MPITUNE_MESSAGE(FindingToPrint, finding)
};

// The answer is a FindingToPrint, which has a finding if the buffer does not fit its variable.
struct CheckBuffer {
  BufferUse use;
  MPITUNE_MESSAGE(CheckBuffer, use)
};

// Whether the finding would be suppressed. It is not recorded. The answer is a Suppressed.
struct AskIfSuppressed {
  Announcement announcement;
  MPITUNE_MESSAGE(AskIfSuppressed, announcement)
};
struct Suppressed {
  bool is_suppressed = false;
  MPITUNE_MESSAGE(Suppressed, is_suppressed)
};

// Whether any of these ranks has reached a daemon that this one knows of. The answer is a RanksSeen.
struct AskForRanks {
  std::vector<int> ranks;
  MPITUNE_MESSAGE(AskForRanks, ranks)
};
struct RanksSeen {
  bool any = false;
  MPITUNE_MESSAGE(RanksSeen, any)
};

// The rank's last message. The answer is a Farewell.
struct Leave {
  ExitState exit_state = ExitState::kFinalized;
  bool ends_job = false;  // all hosts then write their results
  // The job's status is this rank's exit status. Hydra replaces that with the 9 of the ranks that it kills, unless this
  // rank's stderr closes as it exits.
  bool needs_stderr_closed = false;
  MPITUNE_MESSAGE(Leave, exit_state, ends_job, needs_stderr_closed)
};
struct Farewell {
  // The rank should then stay until ResultsWritten comes or the connection closes.
  bool results_are_due = false;
  std::string exchange_folder;  // of the job's results, where a rank without a daemon can claim a finding
  MPITUNE_MESSAGE(Farewell, results_are_due, exchange_folder)
};
struct ResultsWritten {
  MPITUNE_MESSAGE(ResultsWritten)
};

using RankMessage =
    std::variant<Hello, OpenOrders, AddEventBuffer, RankState, RecordSpan, DefineCommunicator, UpdateMetadata,
                 RaiseFinding, CheckBuffer, AskIfSuppressed, AskForRanks, AskForFolder, Leave>;

template <class Type>
constexpr bool has_descriptor =
    std::is_same_v<Type, Hello> || std::is_same_v<Type, OpenOrders> || std::is_same_v<Type, AddEventBuffer>;

}  // namespace mpitune
