#include "daemon/diagnosis/stack_evidence.h"

namespace mpitune {
namespace {

bool is_c_library(const Frame& frame) {
  return starts_with_any(base_name(frame.address.module), {"libc.", "libc-", "libpthread"});
}

// Every thread starts in the C library, which the program's entry point calls.
bool reaches_its_start(const std::vector<Frame>& frames) {
  return frames.size() > 2 && (is_c_library(frames.back()) || is_c_library(frames[frames.size() - 2]));
}

}  // namespace

bool is_mpitunes(const Frame& frame) {
  return contains(frame.address.module, "/lib/mpitune/") || contains(frame.address.module, "libmpitune");
}

Whereabouts whereabouts_in(const Stack& stack) {
  const auto& frames = stack.frames;
  const auto wrapper = std::find_if(frames.begin(), frames.end(), is_mpitunes);
  if (wrapper == frames.end()) return reaches_its_start(frames) ? Whereabouts::kOutsideMpi : Whereabouts::kUnknown;
  // A module is the program's if it stands among the callers of the outermost wrapper.
  const auto callers = std::find_if(frames.rbegin(), frames.rend(), is_mpitunes).base();
  const auto is_programs = [&](const Frame& inner) {
    return !is_c_library(inner) && std::any_of(callers, frames.end(), [&](const Frame& caller) {
      return caller.address.module == inner.address.module;
    });
  };
  return std::any_of(frames.begin(), wrapper, is_programs) ? Whereabouts::kInCallback : Whereabouts::kInMpi;
}

void correct_by_stack(ThreadView& thread) {
  if (thread.phase != Phase::kRunning || thread.call.empty() || thread.polls) return;
  const Whereabouts whereabouts = whereabouts_in(thread.stack);
  if (whereabouts == Whereabouts::kOutsideMpi) thread.call.clear();
  if (whereabouts == Whereabouts::kInCallback) thread.waits_elsewhere = true;
  if (thread.call.empty() || thread.waits_elsewhere) thread.waits.clear();
}

}  // namespace mpitune
