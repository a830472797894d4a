#include "platform/launcher.h"

#include <unistd.h>

#include "common/files.h"
#include "common/hash.h"
#include "common/sockets.h"
#include "platform/processes.h"

namespace mpitune {
namespace {

// Slurm numbers its batch and interactive steps near 2^32, which integer_of rejects: those launch no ranks.
std::string slurm_step(const Variables& environment) {
  const auto step = integer_of(environment, "SLURM_STEP_ID");
  return step ? fmt::format("{}.{}", value_of(environment, "SLURM_JOB_ID"), *step) : "";
}

// Tells apart two steps with one number, as after a requeue. SLURM_SRUN_COMM_PORT will not do: srun opens a port for
// every 48 nodes, and each node is told its own. The first of them is the same for all, but only within one component
// of a heterogeneous job.
std::string slurm_start(const Variables& environment) {
  return fmt::format(" {} {}", value_of(environment, "SLURM_RESTART_COUNT"),
                     environment.contains("SLURM_HET_SIZE") ? "" : value_of(environment, "SLURM_STEP_LAUNCHER_PORT"));
}

LauncherKind kind_of_pmi_server(const Variables& environment) {
  if (environment.contains("I_MPI_HYDRA_UUID") || environment.contains("HYDRA_BSTRAP_PGID"))
    return LauncherKind::kIntel;
  if (environment.contains("MPI_LOCALNRANKS")) return LauncherKind::kHydra;
  if (environment.contains("FLUX_JOB_ID")) return LauncherKind::kFlux;
  return slurm_step(environment).empty() ? LauncherKind::kOther : LauncherKind::kSlurm;
}

}  // namespace

Launcher detect_launcher(const Variables& environment, bool prefer_pmix) {
  Launcher launcher;
  const auto placed = [&](const char* rank_name, const char* size_name) {
    const auto rank = integer_of(environment, rank_name);
    const auto size = integer_of(environment, size_name);
    if (!rank || !size || *rank >= *size) return false;
    launcher.rank = *rank;
    launcher.size = *size;
    return true;
  };
  const std::string name_space = value_of(environment, "PMIX_NAMESPACE");
  if ((prefer_pmix || !environment.contains("PMI_FD")) && placed("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")) {
    launcher.kind = LauncherKind::kOpenMpi;
    launcher.has_pmix = !name_space.empty();
    launcher.spawned = environment.contains("OMPI_PARENT_PORT");
    // The namespace comes from a process id, which repeats in containers. Open MPI 4's transport key does not.
    launcher.run = digest(name_space + value_of(environment, "OMPI_MCA_orte_precondition_transports"));
  } else if (placed("PMI_RANK", "PMI_SIZE")) {
    launcher.kind = kind_of_pmi_server(environment);
    launcher.pmi_fd = integer_of(environment, "PMI_FD").value_or(-1);
    launcher.spawned = value_of(environment, "PMI_SPAWNED") == "1";
    if (launcher.kind == LauncherKind::kFlux)
      launcher.run = digest(value_of(environment, "FLUX_JOB_ID") + value_of(environment, "FLUX_KVS_NAMESPACE"));
  } else if (!slurm_step(environment).empty() && placed("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")) {
    // Not SLURM_NTASKS, which a lone process in a batch script sees too.
    launcher.kind = LauncherKind::kSlurm;
    launcher.has_pmix = !name_space.empty();
  } else if (const auto rank = integer_of(environment, "PMIX_RANK"); rank && !name_space.empty()) {
    launcher = {.kind = LauncherKind::kOther, .rank = *rank, .size = 0, .has_pmix = true, .run = digest(name_space)};
  } else if (const auto id = integer_of(environment, "PMI_ID"); id && environment.contains("PMI_PORT")) {
    launcher = {.kind = LauncherKind::kOther, .rank = *id, .size = 0};
  }
  // HPE's mpiexec names each start.
  if (launcher.kind == LauncherKind::kOther && launcher.run.empty() && launcher.size != 1 &&
      environment.contains("PALS_APID"))
    launcher.run = digest(environment.at("PALS_APID"));
  // A step of one task, such as an interactive shell, may run many programs: each gets its own name.
  if (launcher.kind == LauncherKind::kSlurm && launcher.size > 1) {
    launcher.job = slurm_step(environment);
    launcher.run = digest(launcher.job + slurm_start(environment));
  }
  if (launcher.job.empty()) launcher.job = launcher.run.substr(launcher.run.size() / 2);
  return launcher;
}

int most_ranks_on_host(const Launcher& launcher, const Variables& environment) {
  const char* name = launcher.kind == LauncherKind::kOpenMpi ? "OMPI_COMM_WORLD_LOCAL_SIZE" : "MPI_LOCALNRANKS";
  if (const auto ranks = integer_of(environment, name)) return *ranks;
  constexpr int kMostOnAnyHost = 1024;
  return launcher.size == 0 ? kMostOnAnyHost : std::min(launcher.size, kMostOnAnyHost);
}

LocalPlace local_place(const Launcher& launcher, const Variables& environment) {
  const auto is = [&](const char* name, int value) { return integer_of(environment, name) == value; };
  if (launcher.size == 1) return {true, true};
  switch (launcher.kind) {
    case LauncherKind::kOpenMpi:
      return {is("OMPI_COMM_WORLD_LOCAL_RANK", 0), is("OMPI_COMM_WORLD_LOCAL_SIZE", launcher.size)};
    case LauncherKind::kSlurm:
      return {is("SLURM_LOCALID", 0), is("SLURM_STEP_NUM_NODES", 1)};
    case LauncherKind::kFlux:
      return {is("FLUX_TASK_LOCAL_ID", 0), is("FLUX_JOB_NNODES", 1)};
    default:
      return {is("MPI_LOCALRANKID", 0), is("MPI_LOCALNRANKS", launcher.size)};
  }
}

void name_job(Launcher& launcher) {
  if (launcher.run.empty() && launcher.size == 1) launcher.run = random_token();
  if (launcher.run.empty()) {
    const pid_t server = peer_of_this_user(launcher.pmi_fd).value_or(getppid());
    // Every proxy of one Hydra job is told the same control port.
    const Strings words = process_arguments(server);
    const auto port = std::find(words.begin(), words.end(), "--control-port");
    const std::string intel_job = value_of(current_environment(), "I_MPI_HYDRA_UUID");
    if (port != words.end() && port + 1 != words.end()) {
      const auto group = std::find(words.begin(), words.end(), "--pgid");
      launcher.run = digest(port[1] + (words.end() - group > 1 ? group[1] : ""));
    } else {
      launcher.run = digest(intel_job.empty() || launcher.spawned ? process_identity(server) : intel_job);
    }
  }
  if (launcher.job.empty()) launcher.job = launcher.run.substr(launcher.run.size() / 2);
}

bool is_mpiexec_name(std::string_view name) {
  return starts_with_any(name, {"mpirun", "mpiexec"}) || name == "orterun" || name == "prterun" || name == "oshrun";
}

}  // namespace mpitune
