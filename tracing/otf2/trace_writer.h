#pragma once

#include <memory>

#include "tracing/analysis/overview.h"
#include "tracing/analysis/places.h"

namespace mpitune {

// Writes traces.otf2, traces.def, traces.marker and traces/ into an empty folder, and sums up what they show.
std::unique_ptr<Overview> write_trace(const Job& job, const SourcePlaces& places, const std::string& folder);

}  // namespace mpitune
