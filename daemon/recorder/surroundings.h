// The settings and networks that a job ran with, for advice and for comparing two runs.
#pragma once

#include "common/environment.h"
#include "tracing/journal/profile.h"

namespace mpitune {

// The variables that bear on speed. None of them identifies the job or holds a secret of its launcher.
Variables settings_for_speed(const Variables& environment);

// All interfaces but the loopback.
std::vector<Link> describe_links(const Variables& settings);

}  // namespace mpitune
