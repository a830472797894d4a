// Runs the checks of this host, each in a process of its own and most at once.
#pragma once

#include "tools/doctor/checkup.h"

namespace mpitune {

// The only argument of the mpitune command when it is started to run one check.
constexpr const char* kCheckOption = "--run-check";
// The main function of that process.
[[noreturn]] void run_check();

// A check that hangs or crashes is listed in `failed`, and does not hold up the others.
Examination examine_host(const DoctorOptions& options);
// Where this process runs, and which rank its launcher says it is.
RankPlace own_place();
// What `srun --mpi=list` names, if there is an srun that answers.
std::optional<Strings> ask_srun_for_flavours(const std::string& srun, double seconds);
Strings parse_srun_flavours(std::string_view output);

}  // namespace mpitune
