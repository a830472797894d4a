// What a journal holds besides events: facts about the host, its ranks and their communicators. They are stored as
// JSON, and never touched on the hot path.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/environment.h"
#include "common/finding.h"
#include "common/span.h"
#include "common/suppression.h"
#include "common/transport.h"
#include "platform/modules.h"
#include "platform/topology.h"
#include "tracing/journal/event_buffer.h"
#include "tracing/journal/profile.h"

namespace mpitune {

// Who started the job, and when.
struct JobOrigin {
  uint64_t uid = 0;
  std::string user;
  std::string scheduler_job;
  uint64_t started = 0;  // seconds since 1970
  std::string mode;
  MPITUNE_FIELDS(uid, user, scheduler_job, started, mode)

  // Of a job that this process belongs to, and that starts now.
  static JobOrigin here(std::string_view mode);
};

struct HostMetadata {
  std::string name;
  std::string run;
  int64_t wall_offset_ns = 0;  // from this host's clock_ns to the time since 1970
  bool wants_trace = true;
  std::vector<FunctionInfo> functions;
  CpuTree cpu_tree;
  std::vector<int> in_step;  // the ranks whose `traffic` was read at the very end of their records
  std::vector<Link> links;   // on rank 0's host, if the job has others
  bool tunes_collectives = false;
  Variables settings;  // on rank 0's host: those of the user that bear on speed
  bool is_strict = false;
  bool keeps_only_findings = false;
  std::vector<Suppression> suppressions;
  std::optional<JobOrigin> origin;  // absent in the journals of earlier releases
  MPITUNE_FIELDS(name, run, wall_offset_ns, wants_trace, functions, cpu_tree, in_step, links, tunes_collectives,
                 settings, is_strict, keeps_only_findings, suppressions, origin)
};

enum class ExitState { kRunning, kFinalized, kKilled, kAborted, kHung, kWithdrawn };
MPITUNE_ENUM_NAMES(ExitState, "running", "finalized", "killed", "aborted", "hung", "withdrawn")

struct TimedFinding {
  uint64_t time = 0;
  Finding finding;
  MPITUNE_FIELDS(time, finding)
};

struct Total {
  uint64_t calls = 0;
  uint64_t ns = 0;
  uint64_t bytes = 0;
  MPITUNE_FIELDS(calls, ns, bytes)

  Total& operator+=(const Total& more) { return *this = {calls + more.calls, ns + more.ns, bytes + more.bytes}; }
};

struct SiteTotal {
  std::string function;
  CodeAddress site;  // the return address
  Total total;
  MPITUNE_FIELDS(function, site, total)
};

// Sent and not received, from one rank to another.
struct UnderWay {
  int64_t count = 0;
  uint64_t envelopes = 0;  // their sum

  void add(uint64_t messages, uint64_t sum) {
    count = static_cast<int64_t>(static_cast<uint64_t>(count) + messages);
    envelopes += sum;
  }
  bool operator==(const UnderWay&) const = default;
};

// The sums of a PeerTally over a rank's threads.
struct PeerTotal {
  int peer = 0;
  uint64_t sent = 0;
  uint64_t sent_envelopes = 0;
  uint64_t sent_bytes = 0;
  uint64_t received = 0;
  uint64_t received_envelopes = 0;
  MPITUNE_FIELDS(peer, sent, sent_envelopes, sent_bytes, received, received_envelopes)

  void count_in(UnderWay& to_peer, UnderWay& from_peer) const {
    to_peer.add(sent, sent_envelopes);
    from_peer.add(-received, -received_envelopes);
  }
};

// A rank's shares in two sums that come to 0 over a communicator whose members made the same collective calls.
struct Balance {
  uint64_t calls = 0;
  uint64_t shape = 0;    // functions, roots, operations and bytes
  uint64_t types = 0;    // type signatures
  bool untyped = false;  // `types` proves nothing, as after MPI_PACKED
  MPITUNE_FIELDS(calls, shape, types, untyped)

  // A number of calls means nothing in a sum.
  Balance& operator+=(const Balance& more) {
    return *this = {0, shape + more.shape, types + more.types, untyped || more.untyped};
  }
};

struct CommunicatorBalance {
  uint64_t id = 0;  // 0 for the sum of all that were freed
  Balance balance;
  MPITUNE_FIELDS(id, balance)
};

// The communicators that a rank has made and not freed, as last counted, and the site that made most of them.
struct HeldCommunicators {
  uint64_t count = 0;
  uint64_t from_site = 0;
  std::string function;
  CodeAddress site;
  MPITUNE_FIELDS(count, from_site, function, site)
};

// The algorithm that tuning has chosen for the calls of one size class, on communicators of one shape.
struct CollectiveChoice {
  uint64_t time = 0;  // when it was chosen
  std::string function;
  int ranks = 0;
  uint64_t up_to = 0;  // bytes
  std::string algorithm;
  double gain = 1;     // how many times as fast as the MPI's default
  std::string source;  // "measured" or "cache"
  MPITUNE_FIELDS(time, function, ranks, up_to, algorithm, gain, source)
};

// A one-sided access between two fences, or a rank's promise that there is none that writes to it.
struct FencedAccess {
  uint64_t epoch = 0;  // the same on all ranks for one window and fence
  int target = 0;      // in MPI_COMM_WORLD
  uint64_t first = 0;  // the bytes of the target's window
  uint64_t end = 0;
  bool writes = false;
  bool is_atomic = false;
  std::string function;
  CodeAddress site;
  MPITUNE_FIELDS(epoch, target, first, end, writes, is_atomic, function, site)

  [[nodiscard]] bool conflicts_with(const FencedAccess& other) const {
    return std::max(first, other.first) < std::min(end, other.end) && (writes || other.writes) &&
           !(is_atomic && other.is_atomic);
  }
};

struct RankMetadata {
  int rank = 0;
  int ranks = 1;
  std::string program;
  std::string mpi;
  std::vector<Span> spans;  // each within the one that is open before it; the first is MPI_Init
  std::vector<TimedFinding> findings;
  std::string tuning;  // the report's "tuning" object, as JSON text; on the leader alone
  Variables settings;  // what mpitune changed for this rank
  Transport transport;
  Transport trial_transport;
  // Where the MPI tells: ranges of world ranks for each transport. Other peers are reached by `transport`.
  std::map<std::string, std::string> peer_transports;
  std::string cpus;                           // its binding, as ranges of the kernel's numbers
  Strings counters;                           // the names of the PAPI events in its kCounters records
  CodeMap code;                               // for the return addresses in its records
  std::vector<CommunicatorBalance> balances;  // at MPI_Finalize
  std::vector<CollectiveChoice> collectives;  // on the first rank of each tuned communicator
  std::vector<FencedAccess> fenced_accesses;  // in strict mode, at MPI_Finalize
  bool checks = false;
  bool has_unrecorded_thread = false;
  ExitState exit_state = ExitState::kRunning;
  uint64_t last_seen = 0;
  HeldCommunicators held_communicators;
  bool keeps_last_state = false;
  std::string last_state;  // as JSON text; empty while the rank makes progress, and once it has finalized
  // The daemon sums these from the event buffers.
  std::map<std::string, Total> totals;
  std::vector<SiteTotal> sites;
  std::vector<uint64_t> sizes;  // messages sent, by size class
  std::vector<PeerTotal> traffic;
  Profile profile;
  MPITUNE_FIELDS_WITH_KEYS(
      "rank, ranks, program, mpi, spans, findings, tuning, settings, transport, trial_transport, peer_transports, "
      "cpus, counters, code, balances, checks, has_unrecorded_thread, fate, last_seen, totals, sites, sizes, traffic, "
      "held_communicators, keeps_last_state, last_state, collectives, profile, fenced_accesses",
      rank, ranks, program, mpi, spans, findings, tuning, settings, transport, trial_transport, peer_transports, cpus,
      counters, code, balances, checks, has_unrecorded_thread, exit_state, last_seen, totals, sites, sizes, traffic,
      held_communicators, keeps_last_state, last_state, collectives, profile, fenced_accesses)
};

// One communicator may be defined again under another number, and with another name, of which the last counts.
struct CommunicatorMetadata {
  int rank = 0;
  uint32_t number = 0;  // as in this rank's records
  uint64_t id = 0;      // the same on all members, of both groups
  std::string name;
  std::string members;  // as ranges of world ranks
  std::string remote;   // the other group of an intercommunicator
  uint64_t parent = 0;  // the id of the one that it was made from
  MPITUNE_FIELDS(rank, number, id, name, members, remote, parent)
};

}  // namespace mpitune
