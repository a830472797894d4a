#pragma once

namespace mpitune {

// The body of an agent's process. Its kParentChannel leads to its rank.
int run_agent();

}  // namespace mpitune
