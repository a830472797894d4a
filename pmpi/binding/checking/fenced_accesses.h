// Logs the one-sided accesses between fences, so that those of different ranks can be compared when the job has ended.
// It keeps the first few dozen from each call site.
#pragma once

#include "pmpi/binding/arguments.h"
#include "pmpi/binding/state/thread.h"
#include "tracing/journal/metadata.h"

namespace mpitune {

// For any call: the bytes of the target's window that it accesses, and how. Nothing if they are not known to be one
// block.
std::optional<FencedAccess> target_bytes_of(const Arguments& arguments, Thread& thread);

// After an access has succeeded.
void log_fenced_access(const Arguments& arguments, Thread& thread);
// Before any call that synchronizes a window. It checks the assertions of a fence.
void check_fence(const Arguments& arguments, Thread& thread);

std::vector<FencedAccess> take_fenced_accesses();

}  // namespace mpitune
