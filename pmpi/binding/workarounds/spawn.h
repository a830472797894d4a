// Hands the verdict to a spawned job, and keeps that job as far ahead of its parent as it would be without mpitune.
#pragma once

#include "common/clock.h"
#include "pmpi/binding/arguments.h"
#include "pmpi/binding/services/rank.h"

namespace mpitune {

inline bool is_spawn(const Arguments& arguments) {
  return arguments.is(id::MPI_Comm_spawn) || arguments.is(id::MPI_Comm_spawn_multiple);
}

// Of the calls that make a communicator, only those that reach another job have a root.
inline void prepare_for_another_job(const Arguments& arguments) {
  if (arguments.has(Kind::kRoot)) before_joining_another_job(is_spawn(arguments));
}

// A child returns from MPI_Init a little later under mpitune. Where the child's host has fewer networks, Open MPI 4's
// TCP transport hangs if the parent is then the first to connect, since it calls from an address on the wrong one.
inline void let_children_catch_up([[maybe_unused]] const Arguments& arguments) {
#ifdef OPEN_MPI
  constexpr double kChildsDelay = 0.05;
  if (is_spawn(arguments)) sleep_seconds(kChildsDelay);
#endif
}

}  // namespace mpitune
