// What a thread's stack says of the call that its records show it in. The two are independent: the records are the
// wrappers' word, and the stack is read from outside. Pure.
#pragma once

#include "daemon/diagnosis/job_view.h"

namespace mpitune {

enum class Whereabouts {
  kUnknown,  // the stack could not be read, or not to its end
  kInMpi,
  kInCallback,  // inside a call, it runs the program's own code: an operation, an attribute callback or a signal
                // handler
  kOutsideMpi,  // it has left the call without returning, as by a longjmp
};

bool is_mpitunes(const Frame& frame);
Whereabouts whereabouts_in(const Stack& stack);

// Takes from the view whatever its stack contradicts.
void correct_by_stack(ThreadView& thread);

}  // namespace mpitune
