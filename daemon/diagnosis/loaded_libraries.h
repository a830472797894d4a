// What a process's shared libraries say about it.
#pragma once

#include "common/finding.h"
#include "daemon/diagnosis/last_state.h"

namespace mpitune {

// `modules` are the paths of the program and all its libraries. It reads their files only if there are two MPIs.
std::optional<Finding> explain_two_mpis(const Strings& modules);
Language language_of(const Strings& modules);

}  // namespace mpitune
