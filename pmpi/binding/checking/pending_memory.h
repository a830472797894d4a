// The memory that pending requests and one-sided accesses own, here and in their targets' windows. Another use of it,
// unless both only read, is a data race. The latest few hundred blocks are followed.
#pragma once

#include "pmpi/binding/checking/call_buffers.h"

namespace mpitune {

// For any call: before it goes to the MPI, and after it has succeeded.
void check_pending_memory(const Arguments& arguments, Thread& thread, const CallBuffers& buffers);
void hold_pending_memory(const Arguments& arguments, Thread& thread);

// The MPI has given a persistent request another handle.
void move_pending_memory(Word old_handle, Word new_handle);

// The request has ended, and the program does not know it yet. An MPI gives one handle to all the requests that it has
// completed at once, so this ends all with that handle.
[[gnu::noinline]] void release_pending_memory(Word request) noexcept;

}  // namespace mpitune
