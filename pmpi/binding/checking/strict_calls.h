// The checks of strict mode that concern every call. They look at it by the kinds of its parameters.
#pragma once

#include "pmpi/binding/arguments.h"
#include "pmpi/binding/state/thread.h"

namespace mpitune {

// Just before the call goes to the MPI, and after it has succeeded.
[[gnu::noinline]] void before_strict_call(Arguments arguments, Thread& thread) noexcept;
[[gnu::noinline]] void after_strict_call(Arguments arguments, Thread& thread) noexcept;

}  // namespace mpitune
