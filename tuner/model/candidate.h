// A way to configure the MPI, and what a trial found out about it.
#pragma once

#include <string>
#include <vector>

#include "common/transport.h"
#include "tuner/model/change.h"

namespace mpitune {

// What a candidate changes, and so which kind of fault it can work round.
enum class Category {
  kNone,
  kSite,            // whatever a site's rule says
  kSettings,        // gives all ranks the same settings
  kNetworkLibrary,  // the pml, netmod, libfabric provider or UCX transports
  kWithinHost,      // shared memory
  kNetwork,         // the IP interface
  kWindows,         // one-sided communication
  kStartUp,         // leaves out unused components, to shorten MPI_Init
};

constexpr const char* kAsConfigured = "as configured";

struct Candidate {
  std::string name = kAsConfigured;
  Changes changes;
  bool pad_empty_windows = false;
  MPITUNE_FIELDS(name, changes, pad_empty_windows)

  // Only the leader's policy reads the rest.
  Category category = Category::kNone;
  std::string network;       // the selector of the one network that it uses
  std::string price;         // what the program loses by it; if anything, it is only a fallback, and tried last
  bool last_resort = false;  // not worth a trial if another of its category has passed
};
using Candidates = std::vector<Candidate>;

// Lists each loss once.
std::string join_prices(const std::string& first, const std::string& second);
// Both sets of changes, `second` after `first`.
Candidate combine(const Candidate& first, const Candidate& second);

// The steps of a trial, in order. Their names are stored in caches and reports, and so cannot change.
enum class Step {
  kProbe,
  kInit,
  kLocalPingPong,
  kLocalExchange,
  kPingPong,
  kCollective,
  kExchange,
  kWindow,
  kEmptyWindow,
  kDone
};
MPITUNE_ENUM_NAMES(Step, "the direct probe", "MPI_Init", "the ping-pong within a host",
                   "the 4 MiB exchange within a host", "the ping-pong", "the collective", "the 4 MiB exchange",
                   "the window", "the empty window", "done")

// For messages, after "failed in" or "hung in".
std::string_view describe_step(Step step);

enum class Outcome { kOk, kFailed, kHung };
MPITUNE_ENUM_NAMES(Outcome, "ok", "failed", "hung")

// What a program can see of its transport. A verdict chosen for speed lowers none of it.
struct Traits {
  int tag_limit = 0;
  int thread_level = 0;
  int ranks_sharing_memory = 0;
  bool gpu_aware = false;
  MPITUNE_FIELDS(tag_limit, thread_level, ranks_sharing_memory, gpu_aware)
};

// The result of running one candidate as a small MPI job of its own.
struct Trial {
  std::string name;
  Outcome outcome = Outcome::kOk;
  Step step = Step::kInit;  // the one that failed or hung, or kDone
  std::string detail;
  Strings hosts;  // where it went wrong
  // Between hosts where the job has several, else within the host; the worst pair's.
  double latency_us = 0;
  double bandwidth_gbs = 0;
  double local_latency_us = 0;
  double init_ms = 0;
  double seconds = 0;
  Transport transport;
  Traits traits;
  std::string price;
  Variables settings;  // as rank 0 resolved them
  std::string limit;   // the resource limit that may have stopped it, in which case it says nothing of the transport
  MPITUNE_FIELDS(name, outcome, step, detail, hosts, latency_us, bandwidth_gbs, local_latency_us, init_ms, seconds,
                 transport, traits, price, settings, limit)

  // Most programs create no window, so a transport counts as working even if one-sided communication does not.
  [[nodiscard]] bool carries_messages() const { return step >= Step::kWindow; }
  // "\"as configured\" hung in MPI_Init", or "\"tcp on eth1\" passed (14.8 us, 2.9 GB/s)".
  [[nodiscard]] std::string summary() const;
  // The second form, for a trial that carries messages, even if its one-sided steps failed.
  [[nodiscard]] std::string figures() const;
};
using Trials = std::vector<Trial>;

// One rank's view of a trial. It was `stopped` if another rank's failure ended it.
struct RankTrial {
  Trial trial;
  bool stopped = false;
  bool was_held = false;  // its rank was suspended or got no CPU time, so a hang proves nothing
  MPITUNE_FIELDS(trial, stopped, was_held)
};

// The trial as a whole: the earliest failure, and the worst pair's figures.
Trial merge_trial(const std::vector<RankTrial>& ranks, bool several_hosts);

}  // namespace mpitune
