// `mpitune run`. The launcher's input, output, signals and exit status pass through unchanged.
#pragma once

#include "common/finding.h"
#include "common/text.h"

namespace mpitune {

// Runs the command with the library in its ranks, and ends this process as the command ended. One that succeeds
// with a finding of severity `fail_on` or above ends it with 86.
[[noreturn]] void run_job(const Strings& words, std::optional<Severity> fail_on);

}  // namespace mpitune
