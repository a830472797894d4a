// The binding's entry point, which the front calls once, and the generated wrappers that it installs.
#include <exception>

#include "common/redirect.h"
#include "common/text.h"
#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/handlers/handlers.h"
#include "pmpi/binding/interception/direct_calls.h"
#include "pmpi/binding/interception/fortran.h"
#include "pmpi/binding/recording/calls.h"
#include "pmpi/binding/startup/rank_lifecycle.h"
#include "pmpi/binding/startup/start_and_end.h"
#include "pmpi/binding/startup/verify_abi.h"
#include "pmpi/checks/call_kinds.h"

namespace mpitune {
namespace {

static_assert(id::kCount <= kMostFunctions);
std::array<void*, id::kCount> next_functions;

template <int (*handler)(Arguments)>
[[gnu::noinline]] int shared(id::Function function, Word* words, const void* caller) {
  return handler({&kFunctions[function], words, caller, next_functions[function]});
}

template <int (*handler)(Arguments)>
MPITUNE_HOT int inlined(id::Function function, Word* words, const void* caller) {
  if (!admit_quickly(caller, words[kFunctions[function].arity], &Thread::plain_epoch)) [[unlikely]]
    return shared<handler>(function, words, caller);
  return handler({&kFunctions[function], words, caller, next_functions[function], true});
}

#include "generated/wrappers.inc"

#define MPITUNE_WRAPPER(number, name, ...) reinterpret_cast<void*>(wrap_##name),

// A program may test a weak reference to learn whether its MPI has a function, as mpi4py does.
void hide_missing_functions() {
  clear_weak_imports([](std::string_view symbol) {
    return symbol.starts_with("MPI_") && any(kFunctions, [&](const Function& function) {
             return next_functions[function.id] == nullptr && symbol == function.name;
           });
  });
}

void bind(void** slots) {
  std::copy_n(slots, id::kCount, next_functions.begin());
  hide_missing_functions();
  rank_lifecycle = Lifecycle::create(kAbi, make_function_table(), find_missing_function);
  if (rank_lifecycle == nullptr) return;
  const Settings& settings = rank_lifecycle->settings();
  check_options.enabled = settings.check != Check::kOff;
  check_options.seconds_for_late_members = std::min(settings.stall_timeout / 4, 5.0);
  check_options.is_strict = settings.is_strict();
  recording_options.has_phases = settings.pcontrol == Pcontrol::kPhases;
  recording_options.folds_polls = !settings.traces_in_full();
  std::array<void*, id::kCount> wrappers = {MPITUNE_FUNCTIONS(MPITUNE_WRAPPER)};
  for (size_t function = 0; function < wrappers.size(); ++function) {
    if (slots[function] == nullptr) wrappers[function] = nullptr;
  }
  redirect_fortran_bindings(wrappers);
  redirect_direct_calls(wrappers, next_functions);
  std::copy(wrappers.begin(), wrappers.end(), slots);
}

}  // namespace
}  // namespace mpitune

extern "C" __attribute__((visibility("default"))) void mpitune_bind(void** slots) {
  try {
    mpitune::bind(slots);
  } catch (const std::exception&) {
    // Out of memory: the slots still lead straight to the MPI.
  }
}
