// Everything that the policy knows about a job.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/settings.h"
#include "platform/host.h"
#include "platform/launcher.h"
#include "platform/mpi_identity.h"
#include "tuner/model/candidate.h"
#include "tuner/model/networks.h"

namespace mpitune {

// libfabric's providers, or UCX's transports as "tcp/eth0", as the library itself has listed them.
struct ProviderList {
  bool answered = false;
  bool hung = false;
  Strings names;
  MPITUNE_FIELDS(answered, hung, names)

  // A library that gave no answer may still work once it is told what to use.
  [[nodiscard]] bool may_have(std::string_view prefix) const {
    return !answered || any(names, [&](const std::string& name) { return name.starts_with(prefix); });
  }
};

// What libfabric, UCX and hwloc report of one host, or of all hosts in common.
struct Discovery {
  ProviderList libfabric;
  ProviderList ucx;
  std::vector<RdmaPort> rdma;  // hwloc's view
  bool has_gpu = false;
  MPITUNE_FIELDS(libfabric, ucx, rdma, has_gpu)
};

// The record, kept in the cache, that a candidate passed its trial and then hung or failed in a real job.
struct BadMark {
  std::string candidate;
  Transport transport;
  std::string what;  // "hung in MPI_Init"
  // A second check found the ranks still inside the MPI's init, and mpitune ended the job for it.
  bool confirmed = false;
  MPITUNE_FIELDS(candidate, transport, what, confirmed)

  int64_t stored = 0;  // filled in by the cache
};

// Plain data, gathered once by the leading agent. `hosts` and `trial_ranks` are never empty in a search.
struct Situation {
  MpiIdentity mpi;
  LauncherKind launcher = LauncherKind::kNone;
  int ranks = 1;
  int thread_level = -1;  // -1 for MPI_Init
  bool cores_shared = false;
  std::string preloads;  // the user's LD_PRELOAD
  Settings settings;     // with only the rules that match this job
  std::vector<HostFacts> hosts;
  std::vector<RankSettings> trial_ranks;  // with the rules' defaults among their settings
  Networks networks;
  Discovery discovery;
  bool has_spare_hosts = false;     // the allocation has hosts without a rank, onto which the program may spawn
  std::vector<BadMark> bad_marks;   // those that rule a candidate out
  std::vector<BadMark> suspicions;  // those that only keep it from being chosen for speed

  [[nodiscard]] bool several_hosts() const { return hosts.size() > 1; }
  [[nodiscard]] bool shares_hosts() const { return trial_ranks.size() > hosts.size(); }
  [[nodiscard]] Strings host_names() const;
  // The RDMA fabrics on which every host has an active port.
  [[nodiscard]] std::vector<Fabric> fabrics() const;
  [[nodiscard]] bool has_fabric(Fabric fabric) const { return has(fabrics(), fabric); }
  [[nodiscard]] bool has_gpu() const;
  [[nodiscard]] bool is_on_rdma(const Transport& transport) const;
  // Rank 0's value of a variable.
  [[nodiscard]] std::string configured(const std::string& variable) const;
  // The transport variables in which the trial ranks differ.
  [[nodiscard]] Strings differing_variables() const;
};

// Whether the scheduler's variables show more hosts than the job has.
bool allocation_is_larger(const Variables& environment, size_t hosts);

bool rule_matches(const SiteRule& rule, const Situation& situation);
// Drops the rules that do not match, and returns the defaults that the others set, which it adds to each rank's
// settings as if they came from a file.
Changes apply_rules(Situation& situation);

}  // namespace mpitune
