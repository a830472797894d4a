#include "tuner/rendezvous/uplink.h"

#include <sys/stat.h>

#include "common/error.h"
#include "common/hash.h"
#include "common/site_rule.h"
#include "platform/modules.h"

namespace mpitune {

namespace {

bool has_loaded(const MpiIdentity& mpi, std::string_view library) {
  return !find_module(mpi.companions, library).empty();
}

}  // namespace

Protocol native_protocol(const MpiIdentity& mpi) {
  if (mpi.is_open_mpi() || (mpi.pmi == PmiVersion::kPmix && has_loaded(mpi, "libpmix."))) return Protocol::kPmix;
  const bool other_client = mpi.pmi != PmiVersion::kPmi1 || has_loaded(mpi, "libpmi2.") || has_loaded(mpi, "libpmi.");
  return other_client ? Protocol::kNone : Protocol::kPmi1;
}

bool has_known_pmi_client(const MpiIdentity& mpi) {
  return mpi.is_tunable() || (mpi.family == MpiFamily::kMpich && in_range(mpi.version, "<6"));
}

Protocol shared_protocol(const Launcher& launcher, const MpiIdentity& mpi, const Variables& environment) {
  if (!has_known_pmi_client(mpi)) return Protocol::kNone;
  if (launcher.has_pmix && (mpi.is_open_mpi() || has_loaded(mpi, "libpmix."))) return Protocol::kPmix;
  struct stat status {};
  if (launcher.pmi_fd < 0 || fstat(launcher.pmi_fd, &status) != 0 || !S_ISSOCK(status.st_mode)) return Protocol::kNone;
  // Open MPI 4 reaches Flux through Flux's PMI-1 library, and Slurm through PMI-2.
  if (native_protocol(mpi) != Protocol::kPmi1) return Protocol::kNone;
  // A server that has begun PMI-1 with us cannot then speak PMI-2 with the MPI.
  const bool other_client = environment.contains("I_MPI_PMI_LIBRARY") ||
                            value_of(environment, "I_MPI_PMI", "pmi1") != "pmi1" ||
                            any(kPmiVersionVariables, [&](const char* name) {
                              return !has(Strings{"1", "auto"}, value_of(environment, name, "1"));
                            });
  return other_client ? Protocol::kNone : Protocol::kPmi1;
}

bool may_speak_otherwise(const Launcher& launcher, const MpiIdentity& mpi) {
  return !has_known_pmi_client(mpi) || launcher.kind == LauncherKind::kFlux || launcher.kind == LauncherKind::kOther ||
         (!mpi.is_open_mpi() && launcher.pmi_fd >= 0);
}

bool has_name_service(Uplink& uplink, const Launcher& launcher) {
  if (has(std::array{LauncherKind::kOpenMpi, LauncherKind::kHydra, LauncherKind::kIntel}, launcher.kind)) return true;
  if (launcher.kind == LauncherKind::kSlurm) return !launcher.has_pmix;
  if (launcher.kind == LauncherKind::kFlux) return false;
  try {
    const std::string key = "test/" + random_token();
    uplink.name_service().post(key, "1");
    return uplink.name_service().peek(key).has_value();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace mpitune
