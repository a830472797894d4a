// Workarounds for faults that stop the launcher itself. They can be applied only in its environment, before it starts.
#pragma once

#include "common/finding.h"
#include "tools/launcher/command_line.h"

namespace mpitune {

struct LauncherWorkarounds {
  Variables environment;  // the launcher's
  Variables for_ranks;    // what was taken from it, and the program may still want
  Findings findings;
};

// Makes each workaround that is needed.
LauncherWorkarounds work_around_launcher_faults(const CommandLine& line, const Variables& environment);

// Whether the launcher would call an srun that is not there. `host` is this host's name.
bool needs_missing_srun(const CommandLine& line, const Variables& environment, const std::string& host);
void hide_slurm(LauncherWorkarounds& workarounds, const std::string& host);

}  // namespace mpitune
