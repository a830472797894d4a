// Which launcher started this process, and with what rank and size, as far as the environment tells.
#pragma once

#include <string>

#include "common/environment.h"
#include "common/fields.h"

namespace mpitune {

enum class LauncherKind { kNone, kOpenMpi, kHydra, kIntel, kSlurm, kFlux, kOther };
MPITUNE_ENUM_NAMES(LauncherKind, "none", "Open MPI's mpirun", "Hydra's mpiexec", "Intel's mpiexec", "srun", "Flux",
                   "an unknown launcher")

struct Launcher {
  LauncherKind kind = LauncherKind::kNone;
  int rank = 0;
  int size = 1;  // 0 if only the launcher's server can tell
  bool has_pmix = false;
  int pmi_fd = -1;
  bool spawned = false;
  // Short, for the output folder's name. Like `run`, it is empty if the environment does not tell.
  std::string job;
  // The same on all ranks, and different for each start.
  std::string run;
  // Where a PMIx launcher says that it has bound this rank, by PMIx's keys.
  Variables locality;
  MPITUNE_FIELDS(kind, rank, size, has_pmix, pmi_fd, spawned, job, run, locality)
};

// Launchers nest, and the inner one's ranks inherit the outer one's variables. `prefer_pmix` breaks that tie.
Launcher detect_launcher(const Variables& environment, bool prefer_pmix);
// No fewer than there are on this host.
int most_ranks_on_host(const Launcher& launcher, const Variables& environment);
// What the launcher's variables say of this host. None of it is sure, since ranks may have a container each.
struct LocalPlace {
  bool is_first_on_host = false;
  bool job_has_one_host = false;
};
LocalPlace local_place(const Launcher& launcher, const Variables& environment);

// mpirun, mpiexec and their kin, which start ranks without asking a scheduler first.
bool is_mpiexec_name(std::string_view name);

// Fills in `job` and `run` where the environment left them empty, from the process that serves PMI_FD.
void name_job(Launcher& launcher);

}  // namespace mpitune
