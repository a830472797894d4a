// This rank's Lifecycle. Only the files of this folder may use it; the rest of the binding uses services/.
#pragma once

#include "pmpi/lifecycle/lifecycle.h"

namespace mpitune {

// Set before any wrapper can be called, and never destroyed.
inline constinit Lifecycle* rank_lifecycle = nullptr;

}  // namespace mpitune
