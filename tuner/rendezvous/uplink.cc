#include "tuner/rendezvous/uplink.h"

#include <sys/stat.h>

#include "common/error.h"
#include "common/hash.h"
#include "platform/modules.h"

namespace mpitune {

Protocol shared_protocol(const Launcher& launcher, const MpiIdentity& mpi, const Variables& environment) {
  const auto links = [&](std::string_view library) { return !find_module(mpi.companions, library).empty(); };
  if (launcher.has_pmix && (mpi.is_open_mpi() || links("libpmix."))) return Protocol::kPmix;
  struct stat status {};
  if (launcher.pmi_fd < 0 || fstat(launcher.pmi_fd, &status) != 0 || !S_ISSOCK(status.st_mode)) return Protocol::kNone;
  // Open MPI 4 reaches Flux through Flux's PMI-1 library, and Slurm through PMI-2.
  if (mpi.is_open_mpi()) return Protocol::kNone;
  // A server that has begun PMI-1 with us cannot then speak PMI-2 with the MPI.
  const bool other_client = links("libpmi2.") || links("libpmi.") || environment.contains("I_MPI_PMI_LIBRARY") ||
                            value_of(environment, "I_MPI_PMI", "pmi1") != "pmi1" ||
                            value_of(environment, "MPIR_CVAR_PMI_VERSION", "1") != "1" ||
                            value_of(environment, "PMI_VERSION", "1") != "1";
  return other_client ? Protocol::kNone : Protocol::kPmi1;
}

bool may_speak_otherwise(const Launcher& launcher, const MpiIdentity& mpi) {
  return launcher.kind == LauncherKind::kFlux || launcher.kind == LauncherKind::kOther ||
         (!mpi.is_open_mpi() && launcher.pmi_fd >= 0);
}

bool has_name_service(Uplink& uplink, const Launcher& launcher) {
  if (has(std::array{LauncherKind::kOpenMpi, LauncherKind::kHydra, LauncherKind::kIntel}, launcher.kind)) return true;
  try {
    const std::string key = "test/" + random_token();
    uplink.name_service().post(key, "1");
    return uplink.name_service().peek(key).has_value();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace mpitune
