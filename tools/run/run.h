// `mpitune run`. The launcher's input, output, signals and exit status pass through unchanged.
#pragma once

#include "common/text.h"

namespace mpitune {

// Runs the command with the library in its ranks, and ends this process as the command ended.
[[noreturn]] void run_job(const Strings& words);

}  // namespace mpitune
