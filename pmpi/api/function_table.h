// Every wrapped function, by its id.
#pragma once

#include "pmpi/api/binding_interface.h"
#include "pmpi/api/function.h"

namespace mpitune {

inline constexpr std::array<Function, id::kCount> kFunctions = {{
#include "generated/functions.inc"
}};

}  // namespace mpitune
