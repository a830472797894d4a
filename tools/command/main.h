// What main() makes available to the subcommands.
#pragma once

#include "common/text.h"

namespace mpitune {

// What follows `--`, for a subcommand with a LAUNCHER argument. The parser sees only the first word: it would take
// "[a,b]" for a list, and drop an empty word.
const Strings& launcher_words();

}  // namespace mpitune
