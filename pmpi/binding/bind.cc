// A binding's entry point, and the home of its generated wrappers.
#include "pmpi/binding/call.h"
#include "pmpi/binding/handwritten.h"

namespace mpitune {
namespace {

static_assert(id::kCount <= kMostFunctions);
std::array<void*, id::kCount> next_functions;

#include "generated/wrappers.inc"

#define MPITUNE_WRAPPER(number, name, ...) reinterpret_cast<void*>(wrap_##name),

void bind(void** slots) {
  std::vector<FunctionInfo> functions;
  functions.reserve(kFunctions.size());
  for (const auto& row : kFunctions) functions.push_back({row.name, row.role});
  Lifecycle* const lifecycle = Lifecycle::create(MPITUNE_ABI, std::move(functions));
  if (lifecycle == nullptr) return;
  set_lifecycle(*lifecycle);
  std::copy_n(slots, id::kCount, next_functions.begin());
  const std::array<void*, id::kCount> wrappers = {MPITUNE_FUNCTIONS(MPITUNE_WRAPPER)};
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
