// What `mpitune doctor` learns. The member names are the keys of its JSON.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/finding.h"
#include "common/ports.h"
#include "tuner/model/situation.h"

namespace mpitune {

struct DoctorOptions {
  std::string program;  // each host asks its own loader for this one's MPI
  std::string library;  // or else this one, if any
  double seconds = 5;   // for each check
  std::string ports;    // MPITUNE_PORTS
  // The launcher's range, if it has ports to spare. A firewall that lets a job start is open there.
  std::string launcher_ports;
  MPITUNE_FIELDS(program, library, seconds, ports, launcher_ports)
};

struct FailedCheck {
  std::string problem;
  bool hung = false;
  MPITUNE_FIELDS(problem, hung)
};

// One host, as seen from where a rank would be.
struct Examination {
  HostFacts facts;
  std::optional<MpiIdentity> mpi;
  Launcher launcher;
  bool mpi_can_speak_to_launcher = true;
  std::string pmix_stores;  // those that the launcher offers, unless the user has chosen
  Variables settings;       // of the transports, from the environment and the files
  std::string rank_ports;   // the TCP ports to which they keep the ranks, if they do
  Discovery discovery;
  int hwloc_hang_port = 0;
  Strings addresses_of_name;
  std::string cma_fault;
  std::string shm_fault;
  std::map<std::string, std::string> interface_faults;  // from the host to itself
  bool cpulist_is_empty = false;
  std::map<std::string, FailedCheck> failed;  // by the check's name
  std::string low_limit;                      // one that may be too low for an MPI
  std::optional<Finding> two_mpis;            // in the program
  MPITUNE_FIELDS(facts, mpi, launcher, mpi_can_speak_to_launcher, pmix_stores, settings, discovery, hwloc_hang_port,
                 addresses_of_name, cma_fault, shm_fault, interface_faults, cpulist_is_empty, failed, rank_ports,
                 low_limit, two_mpis)

  [[nodiscard]] bool is_confined() const { return contains(facts.confinement, "userns=true"); }
};

struct RankPlace {
  int rank = 0;
  int ranks = 1;  // 0 if its launcher does not say
  std::string host;
  std::string cpus;
  std::string user_namespace;
  std::string settings;  // a digest of its transport variables
  MPITUNE_FIELDS(rank, ranks, host, cpus, user_namespace, settings)
};

// The launcher that was given, or else the mpiexec on the PATH, as seen from where the doctor runs.
struct LauncherFacts {
  std::string path;
  LauncherKind kind = LauncherKind::kNone;
  bool was_run = false;
  std::optional<Strings> srun_flavours;
  MPITUNE_FIELDS(path, kind, was_run, srun_flavours)
};

struct Checkup {
  LauncherFacts launcher;
  std::vector<Examination> hosts;
  std::vector<RankPlace> ranks;
  Networks networks;  // between the hosts, with what the probes found
  Findings found_on_the_way;
  MPITUNE_FIELDS(launcher, hosts, ranks, networks)
};

}  // namespace mpitune
