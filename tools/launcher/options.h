// How many of the following words an option takes. A value may well be a program's name too, as in `srun -q test`.
#pragma once

#include <string>

#include "tools/launcher/command_line.h"

namespace mpitune {

struct OptionValues {
  size_t count = 0;
  bool is_guess = false;  // the option is not known, and may take none
};

// `option` starts with a dash.
OptionValues values_of_launcher_option(Dialect dialect, const std::string& option);
// Of a command such as `time` or `salloc` that stands before the launcher.
size_t values_of_wrapper_option(const std::string& wrapper, const std::string& option);

}  // namespace mpitune
