#pragma once

#include "common/finding.h"
#include "platform/launcher.h"
#include "platform/mpi_identity.h"

namespace mpitune {

// The MPI made a job of `world_size` ranks where the launcher started more; 0 if it died trying.
Finding explain_launcher_mismatch(const Launcher& launcher, const MpiIdentity& mpi, int world_size);

}  // namespace mpitune
