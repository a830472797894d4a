// Runs the checks of this host, each in a process of its own and most at once.
#pragma once

#include "tools/doctor/checkup.h"

namespace mpitune {

Examination examine_host(const DoctorOptions& options);
RankPlace own_place();
// What `srun --mpi=list` names, if there is an srun that answers.
std::optional<Strings> ask_srun_for_flavours(const std::string& srun, double seconds);
Strings parse_srun_flavours(std::string_view output);

}  // namespace mpitune
