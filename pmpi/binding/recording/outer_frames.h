// Finds who called the library that called MPI, since a place inside PETSc or HDF5 tells a user little.
#pragma once

#include "tracing/journal/event_buffer.h"

namespace mpitune {

// Unwinds the calling thread's stack, which must hold a call from `site`, unless that lies in the program itself.
void sample_outer_frames(EventBuffer& event_buffer, const SiteTally& site) noexcept;

}  // namespace mpitune
