#include "tools/launcher/workarounds.h"

#include "common/error.h"
#include "common/files.h"
#include "platform/host.h"
#include "platform/inspect/programs.h"
#include "tuner/trial/discovery.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {
namespace {

// By these the launchers know that they are in an allocation. The rest, such as SLURM_ARRAY_TASK_ID, stays.
constexpr std::array kAllocationSigns = {"SLURM_JOBID", "SLURM_JOB_ID", "SLURM_NODELIST", "SLURM_JOB_NODELIST"};
// Slurm sets some of these in every job: they name it as the way to reach other hosts, and hold srun's options.
constexpr std::array kBootstrapChoices = {"HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER", "I_MPI_HYDRA_BOOTSTRAP", "OMPI_MCA_plm",
                                          "PRTE_MCA_plm"};
constexpr std::array kSrunOptions = {"HYDRA_LAUNCHER_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"};

std::string allocated_nodes(const Variables& environment) {
  return value_of(environment, "SLURM_JOB_NODELIST", value_of(environment, "SLURM_NODELIST"));
}

// How the user has told this launcher to reach other hosts.
std::string chosen_bootstrap(const CommandLine& line, const Variables& environment) {
  std::string chosen = line.value_after({"-launcher", "-bootstrap", "--launcher", "--bootstrap", "plm"});
  if (!chosen.empty()) return chosen;
  if (line.dialect == Dialect::kIntel) return value_of(environment, "I_MPI_HYDRA_BOOTSTRAP");
  if (line.is_open_mpi()) return value_of(environment, "PRTE_MCA_plm", value_of(environment, "OMPI_MCA_plm"));
  return value_of(environment, "HYDRA_LAUNCHER", value_of(environment, "HYDRA_BOOTSTRAP"));
}

void hide_x11_ports(LauncherWorkarounds& workarounds, int port, const std::string& host) {
  workarounds.environment = without_x11_probe(workarounds.environment);
  workarounds.findings.push_back(
      {.id = "hwloc-hang",
       .message = fmt::format("hwloc mistakes port {} on {} for an X11 display, which would hang the launcher; its GL "
                              "component is now off",
                              port, host),
       .evidence = {"hwloc did not finish loading the topology with that component, and did without it"},
       .remedy = "export HWLOC_COMPONENTS=-gl",
       .hosts = {host}});
}

// The port on which the hwloc of this launcher hangs, or 0.
int launcher_hwloc_hang_port(const CommandLine& line, const Variables& environment) {
  // Intel's launcher has an hwloc of its own without that component, and srun uses none.
  if (!line.launcher || line.dialect == Dialect::kIntel || line.dialect == Dialect::kSrun) return 0;
  MpiIdentity beside{.library = folder_of(folder_of(real_path(line.launcher_path))) + "/lib/libmpi.so"};
  beside.companions = {beside.companion("libhwloc.so.15")};
  return hwloc_hang_port(beside, environment);
}

// Why no folder can be made there, or "". Open MPI makes those on the way, too.
std::string why_unusable(std::string folder) {
  try {
    for (folder = absolute_path(folder); !exists(folder) && folder != "/";) folder = folder_of(folder);
    const TemporaryFolder tried(folder);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

// Open MPI's launcher and ranks keep their sockets and shared memory there.
void replace_unusable_tmpdir(LauncherWorkarounds& workarounds, const std::string& host) {
  const std::string named = value_of(workarounds.environment, "TMPDIR");
  const std::string fault = named.empty() ? "" : why_unusable(named);
  if (fault.empty()) return;
  for (const char* folder : {"/tmp", "/var/tmp", "/dev/shm"}) {
    if (!why_unusable(folder).empty()) continue;
    workarounds.environment["TMPDIR"] = folder;
    workarounds.findings.push_back(
        {.id = "tmpdir-unusable",
         .message = fmt::format("TMPDIR is {}, where Open MPI cannot make its session folder on {}; the job uses {}",
                                named, host, folder),
         .evidence = {fault},
         .remedy = fmt::format("export TMPDIR={}", folder),
         .hosts = {host}});
    return;
  }
}

// Open MPI 4 looks for a remote shell even if it has no other host to reach.
bool needs_missing_ssh(const CommandLine& line, const Variables& environment) {
  Variables settings = line.variables_given();
  settings.insert(environment.begin(), environment.end());
  settings.merge(open_mpi_file_settings(line, environment));
  const bool has_chosen = any(settings, [](const auto& setting) {
    return starts_with_any(
        setting.first, {"OMPI_MCA_plm", "OMPI_MCA_orte_rsh_agent", "SLURM_JOB", "PBS_JOBID", "LSB_JOBID", "SGE_ROOT"});
  });
  return line.dialect == Dialect::kOpenMpi4 && !has_chosen && !line.names_hosts() &&
         look_for_program("ssh", environment).empty() && look_for_program("rsh", environment).empty();
}

void do_without_ssh(LauncherWorkarounds& workarounds, const std::string& host) {
  workarounds.environment["OMPI_MCA_plm"] = "isolated";
  workarounds.findings.push_back(
      {.id = "ssh-missing",
       .message =
           "Open MPI 4 wants ssh even for a job on one host, and the PATH has none; mpitune tells it to do without",
       .remedy = "export OMPI_MCA_plm=isolated  # or install an ssh client",
       .hosts = {host}});
}

// The new job's launcher and ranks would take themselves for parts of the job from whose rank this was started.
void leave_outer_job(LauncherWorkarounds& workarounds) {
  Variables& environment = workarounds.environment;
  if (!environment.contains("OMPI_COMM_WORLD_RANK")) return;
  const size_t before = environment.size();
  open_mpi_vendor().remove_launcher_variables(environment);
  std::erase_if(environment, [](const auto& variable) {
    return variable.first.starts_with("PMIX_") && !variable.first.starts_with("PMIX_MCA_");
  });
  workarounds.findings.push_back(
      {.id = "inherited-job",
       .message = fmt::format(
           "this was started from a rank of an Open MPI job; mpitune hides that job's {} variables from the launcher",
           before - environment.size()),
       .remedy = "start the launcher without the variables OMPI_* and PMIX_*, or use MPI_Comm_spawn"});
}

}  // namespace

bool needs_missing_srun(const CommandLine& line, const Variables& environment, const std::string& host) {
  if (!line.launcher || line.dialect == Dialect::kSrun || allocated_nodes(environment).empty()) return false;
  if (!look_for_program("srun", environment).empty()) return false;
  if (!line.value_after({"-launcher-exec", "-bootstrap-exec"}).empty()) return false;
  const std::string bootstrap = chosen_bootstrap(line, environment);
  if (!bootstrap.empty() && bootstrap != "slurm") return false;
  // Open MPI starts no daemon on its own host, while Hydra calls srun even for that.
  const auto short_name = [](const std::string& name) { return name.substr(0, name.find('.')); };
  return !line.is_open_mpi() || contains(allocated_nodes(environment), ",") ||
         short_name(allocated_nodes(environment)) != short_name(host);
}

void hide_slurm(LauncherWorkarounds& workarounds, const std::string& host) {
  Variables& environment = workarounds.environment;
  const std::string nodes = allocated_nodes(environment);
  Strings hidden;
  for (const char* name : kAllocationSigns) {
    if (!environment.contains(name)) continue;
    hidden.emplace_back(name);
    workarounds.for_ranks.insert(environment.extract(name));
  }
  for (const char* name : kBootstrapChoices) {
    if (value_of(environment, name) == "slurm" && environment.erase(name) > 0) hidden.emplace_back(name);
  }
  for (const char* name : kSrunOptions) {
    if (environment.erase(name) > 0) hidden.emplace_back(name);
  }
  workarounds.findings.push_back(
      {.id = "slurm-without-srun",
       .message = fmt::format("Slurm's variables are set but there is no srun, as in a container; mpitune hides them "
                              "from the launcher, so the job runs on one node, {}",
                              host),
       .evidence = {fmt::format("the allocation is {}, and the PATH has no srun to reach it with", nodes)},
       .remedy = fmt::format("for one node: unset {}; for several, launch from outside the container, with srun "
                             "--mpi=pmix for Open MPI or srun --mpi=pmi2 for the others",
                             join(hidden, " ")),
       .hosts = {host}});
}

LauncherWorkarounds work_around_launcher_faults(const CommandLine& line, const Variables& environment) {
  LauncherWorkarounds workarounds{.environment = environment};
  const std::string host = host_name({});
  if (needs_missing_srun(line, environment, host)) hide_slurm(workarounds, host);
  if (line.launcher && line.dialect != Dialect::kSrun) leave_outer_job(workarounds);
  if (line.is_open_mpi()) replace_unusable_tmpdir(workarounds, host);
  if (line.is_open_mpi() && needs_missing_ssh(line, workarounds.environment)) do_without_ssh(workarounds, host);
  try {
    if (const int port = launcher_hwloc_hang_port(line, environment)) hide_x11_ports(workarounds, port, host);
  } catch (const std::exception& error) {
    workarounds.findings.push_back(feature_off("the check of the launcher's hwloc", error.what()));
  }
  return workarounds;
}

}  // namespace mpitune
