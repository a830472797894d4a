#include "protocol/launcher_mismatch.h"

#include <fmt/format.h>

#include "common/files.h"
#include "tuner/vendors/vendor.h"

namespace mpitune {

Finding explain_launcher_mismatch(const Launcher& launcher, const MpiIdentity& mpi, int world_size) {
  Finding finding{.id = "launcher-mismatch",
                  .severity = world_size == 0 ? Severity::kError : Severity::kWarning,
                  .evidence = {fmt::format("the program loads {}", mpi.library)}};
  finding.message =
      fmt::format("{} started {} processes, but {} cannot talk to it{}", name_of(launcher.kind), launcher.size,
                  mpi.name(), world_size == 0 ? ", and died in MPI_Init" : ": each runs as a job of its own");
  std::string own = "the mpiexec that came with " + mpi.name();
  const std::string prefix = mpi.library.starts_with("/lib") || mpi.library.starts_with("/usr/lib")
                                 ? "/usr"
                                 : folder_of(folder_of(mpi.library));
  // Debian installs several MPIs side by side, with a suffix each.
  const char* const suffix = mpi.is_open_mpi() ? ".openmpi" : ".mpich";
  if (const std::string path = prefix + "/bin/mpiexec" + (prefix == "/usr" ? suffix : ""); exists(path)) own = path;
  finding.remedy = launcher.kind == LauncherKind::kSlurm
                       ? fmt::format("launch with srun {}, or with {}", vendor_of(mpi.family).srun_option(), own)
                       : "launch with " + own;
  return finding;
}

}  // namespace mpitune
