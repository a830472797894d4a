// The findings that a call itself gives rise to.
#pragma once

#include "pmpi/binding/arguments.h"
#include "pmpi/binding/communicators.h"
#include "pmpi/lifecycle/lifecycle.h"

namespace mpitune {

// Reads the facts off the arguments and applies the rules, before the MPI can abort. In `strict` it may end the job.
void validate(Lifecycle& lifecycle, const Arguments& arguments, const Communicator* communicator) noexcept;
// What the trials found out about windows is told only to a program that makes such a window.
void announce_window_findings(Lifecycle& lifecycle, const Arguments& arguments,
                              const Communicator& communicator) noexcept;

}  // namespace mpitune
