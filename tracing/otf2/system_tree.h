// Writes OTF2's system tree. Every rank gets a place in it, even one that no journal has.
#pragma once

#include "tracing/job/job.h"
#include "tracing/otf2/calls.h"

namespace mpitune {

// Defines the machine, its hosts, their CPUs, and each rank's process under the innermost node that holds its binding.
// `text` defines a string.
void write_system_tree(OTF2_GlobalDefWriter* writer, const Job& job,
                       const std::function<OTF2_StringRef(const std::string&)>& text);

}  // namespace mpitune
