// The events of the stream, and the interface of those who read it. Nothing here depends on an output format.
//
// A reader may rely on the following, whatever the journals lack:
// - All times are on one clock, and never decrease within a thread.
// - Calls nest and are all left. Message, collective and one-sided events lie inside a call.
// - Every receive has its send, which is earlier and has the same length. A send may lack its receive.
// - A request or a one-sided access ends at most once, and only after it began. Any thread of the rank may end it.
// - Peers, roots and targets are ranks of their communicator.
//
// What an event points to stays valid until its rank has finished.
#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "tracing/events/function.h"
#include "tracing/job/call_sites.h"
#include "tracing/job/communicators.h"

namespace mpitune::events {

using Time = int64_t;        // nanoseconds since 1970
using RequestId = uint64_t;  // never used twice in a rank; 0 for a blocking call
using Communicator = CommunicatorTable::Entry;

// Where and when an event happened.
struct At {
  uint32_t thread = 0;
  Time time = 0;
};

struct Call {
  const Function* function = nullptr;
  const CallSites::Source* source = nullptr;  // null if it is unknown
  Time entered = 0;
  size_t depth = 0;               // above 0 where a callback calls MPI
  bool is_unfinished = false;     // on leaving: it never returned
  bool takes_any_source = false;  // of a blocking receive or a probe
};

// MPI_Init, or one of mpitune's steps inside it.
struct StartUpStep {
  const Span* span = nullptr;  // its times are not corrected
  bool is_init = false;
};

// A stretch in which a thread's calls are missing.
enum class Loss {
  kNotKept,  // overwritten in the event buffer, or damaged on disk
  kPaused,   // by MPI_Pcontrol; it may last until the rank's end
};

// The same for a send and its receive, and for no other message of the job.
struct MessageId {
  int sender = 0;  // in MPI_COMM_WORLD
  uint64_t number = 0;

  auto operator<=>(const MessageId&) const = default;  // NOLINT(modernize-use-nullptr): of the comparison with 0 inside
};

struct Message {
  MessageId id;
  Time sent_at = 0;
  const Communicator* communicator = nullptr;
  int peer = 0;  // in the communicator, or in its remote group
  int world_peer = 0;
  int tag = 0;
  uint64_t bytes = 0;
  RequestId request = 0;
  bool was_for_any_source = false;  // of a receive with a request
};

// The same on all members for one execution of a collective, and for no other of the job.
struct CollectiveId {
  uint32_t communicator = 0;  // its index
  uint64_t number = 0;        // of the call on it; for a persistent collective, of the call that initialised it
  uint64_t start = 0;         // of a persistent collective, counted from 1

  auto operator<=>(const CollectiveId&) const = default;  // NOLINT(modernize-use-nullptr): as above
};

// A root that is no rank of the communicator.
constexpr int kNoRoot = -1;
constexpr int kRootIsSelf = -2;      // MPI_ROOT on an intercommunicator
constexpr int kRootInOwnGroup = -3;  // MPI_PROC_NULL there

struct Collective {
  // Absent for a persistent start that follows a loss of events, or whose journal does not name its request.
  std::optional<CollectiveId> id;
  Operation operation = Operation::kBarrier;
  const Communicator* communicator = nullptr;
  int root = kNoRoot;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;  // known only at the end
  RequestId request = 0;
  // The communicator that it creates or frees, if any. Each rank creates and frees a communicator at most once. Only in
  // a partial stream can it be freed without having been created.
  const Communicator* subject = nullptr;
};

// The communicator and the number together identify it in the job.
struct Window {
  uint32_t index = 0;  // counts from 0 in each rank, for tables
  const Communicator* communicator = nullptr;
  int32_t number = 0;
  bool has_creation = false;  // the stream shows it
  bool is_allocated = false;  // the MPI allocated its memory
};

struct WindowCollective {
  enum class Kind { kCreate, kFence, kFree };
  const Window* window = nullptr;
  Kind kind = Kind::kFence;
};

struct Access {
  const Window* window = nullptr;
  uint64_t id = 0;  // never used twice in a rank
  AccessKind kind = AccessKind::kPut;
  int target = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_received = 0;
};

struct AccessEnd {
  const Window* window = nullptr;
  uint64_t id = 0;
  bool is_by_request = false;  // else by a fence, flush, unlock or complete
};

// Any synchronisation but a fence.
struct WindowSync {
  const Window* window = nullptr;
  SyncCall call = SyncCall::kSync;
  int target = kAny;                                // kAny for all
  bool is_exclusive = false;                        // of a lock
  const CommunicatorTable::Group* group = nullptr;  // of a post, start, complete or wait
};

// Calls that found nothing and were only counted.
struct Polls {
  const Function* function = nullptr;
  uint64_t count = 0;
};

// What mpitune has to say at this point of a rank's run: a finding, a transport or a setting.
struct Remark {
  std::string name;
  std::string text;
};

// Gets one rank's events, those of all its threads interleaved, from a single thread. It overrides what it needs.
class RankReader {
 public:
  RankReader() = default;
  RankReader(const RankReader&) = delete;
  RankReader& operator=(const RankReader&) = delete;
  virtual ~RankReader() = default;

  virtual void enter(At /*at*/, const Call& /*call*/) {}
  virtual void leave(At /*at*/, const Call& /*call*/) {}
  virtual void begin_start_up(At /*at*/, const StartUpStep& /*step*/) {}
  virtual void end_start_up(At /*at*/, const StartUpStep& /*step*/) {}
  virtual void begin_loss(At /*at*/, Loss /*loss*/) {}
  virtual void end_loss(At /*at*/, Loss /*loss*/) {}

  virtual void send(At /*at*/, const Message& /*message*/) {}
  virtual void complete_send(At /*at*/, RequestId /*request*/) {}
  virtual void post_receive(At /*at*/, RequestId /*request*/) {}
  virtual void receive(At /*at*/, const Message& /*message*/) {}
  virtual void cancel(At /*at*/, RequestId /*request*/) {}

  // A blocking collective, just before its call is left. One that failed or never returned has no such event.
  virtual void collective(At /*at*/, const Collective& /*collective*/) {}
  virtual void begin_collective(At /*at*/, const Collective& /*collective*/) {}
  virtual void complete_collective(At /*at*/, const Collective& /*collective*/) {}

  // The accesses that it completes lie between the two.
  virtual void begin_window_collective(At /*at*/, const WindowCollective& /*collective*/) {}
  virtual void end_window_collective(At /*at*/, const WindowCollective& /*collective*/) {}
  virtual void access(At /*at*/, const Access& /*access*/) {}
  virtual void complete_access(At /*at*/, const AccessEnd& /*end*/) {}
  virtual void sync_window(At /*at*/, const WindowSync& /*sync*/) {}

  virtual void polls(At /*at*/, const Polls& /*polls*/) {}
  // Just before an enter or a leave, at its time. There is a value for each of RankInfo::counters, and none ever falls.
  virtual void counters(At /*at*/, std::span<const uint64_t> /*values*/) {}
  virtual void remark(At /*at*/, const Remark& /*remark*/) {}

  virtual void finish(Time /*end*/) {}
};

struct RankInfo {
  int rank = 0;
  uint32_t threads = 1;
  std::span<const std::string> counters;  // the names of its PAPI events
  bool is_cut_short = false;              // it went on after its last event, or no journal has it
};

// Reads the whole stream.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  // Called once for every rank of the job, in any order and from several threads at once.
  virtual std::unique_ptr<RankReader> open_rank(const RankInfo& rank) = 0;
  // Called after every rank has finished.
  virtual void finish() {}
};

}  // namespace mpitune::events
