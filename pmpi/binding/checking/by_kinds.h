// The checks that follow from the kinds of a function's parameters alone. They suit any call, and send nothing.
#pragma once

#include "pmpi/binding/call.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/state/windows.h"

namespace mpitune {

// Checks buffers, counts, datatypes, operations, and the arrays of the datatype constructors.
[[gnu::noinline]] Violation check_data_by_kinds(Arguments arguments, Thread& thread) noexcept;

MPITUNE_HOT Violation check_by_kinds(const Arguments& arguments, Thread& thread) {
  if (const Violation violation = arguments.check_pointers()) return violation;
  HandleState state = HandleState::kUsable;
  if (arguments.has(Kind::kComm) && (state = thread.communicator(arguments).state) != HandleState::kUsable)
    return check_handle(state, Kind::kComm);
  if (arguments.has(Kind::kWindow))
    return check_handle(thread.windows[word_of(window_argument(arguments))].state, Kind::kWindow);
  if (arguments.has(Kind::kGroup))
    return check_handle(apparent_state(arguments.get<MPI_Group>(Kind::kGroup), MPI_GROUP_NULL), Kind::kGroup);
  return arguments.has(Kind::kSendType) || arguments.has(Kind::kTypes) ? check_data_by_kinds(arguments, thread)
                                                                       : Violation();
}

// For a call whose handler needs nothing from the check, so that it can be skipped when checking is off.
MPITUNE_HOT void report_by_kinds(const Call& call) {
  if (check_options.enabled) call.check(check_by_kinds(call.arguments(), call.thread()));
}

}  // namespace mpitune
