// Whose job this is, and what its scheduler calls it. Nothing here asks a server, so nothing can hang.
#pragma once

#include <sys/types.h>

#include "common/environment.h"
#include "platform/launcher.h"

namespace mpitune {

// From the password file, else from the environment, else the number. A directory service is never asked.
std::string user_name(uid_t uid, const Variables& environment, const std::string& password_file = "/etc/passwd");

// The id that Slurm, PBS, LSF, Flux or Grid Engine has given the job, or "".
std::string scheduler_job(const Variables& environment);

// The hosts of srun's step, or of the allocation in which another launcher runs. None outside Slurm.
Strings scheduler_hosts(const Launcher& launcher, const Variables& environment);

// Expands a list such as "gpu[08-11,20],login1". None if it is malformed, or longer than any cluster.
Strings expand_host_list(std::string_view list);

}  // namespace mpitune
