#include "pmpi/binding/checking/strict_calls.h"

#include "pmpi/binding/checking/buffer_variables.h"
#include "pmpi/binding/checking/leaks.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/checking/pending_memory.h"
#include "pmpi/binding/checking/topology.h"
#include "pmpi/binding/state/tracking.h"

namespace mpitune {

void before_strict_call(Arguments arguments, Thread& thread) noexcept {
  if (!check_options.enabled || arguments.check_pointers()) return;
  or_nothing([&] {
    forget_freed_object(arguments);
    check_topology_arguments(arguments, thread);
    const CallBuffers buffers = buffers_of(arguments, thread);
    for (const CallBuffer& buffer : buffers) check_against_variable(arguments, buffer);
    check_pending_memory(arguments, thread, buffers);
  });
}

void after_strict_call(Arguments arguments, Thread& thread) noexcept {
  if (!check_options.enabled || arguments.check_pointers()) return;
  or_nothing([&] {
    remember_new_object(arguments);
    hold_pending_memory(arguments, thread);
  });
}

}  // namespace mpitune
