// Gathers what `mpitune doctor` judges.
#pragma once

#include "common/settings.h"
#include "tools/doctor/checkup.h"

namespace mpitune {

Checkup check_this_host(DoctorOptions options);
// `launcher` is a command line without a program.
Checkup check_all_hosts(DoctorOptions options, const Strings& launcher, const Settings& settings);

}  // namespace mpitune
