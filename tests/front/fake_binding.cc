#include "tests/front/fakes.h"

extern "C" __attribute__((visibility("default"))) void mpitune_bind(void** slots) {
  slots[mpitune::id::MPI_Finalize] = reinterpret_cast<void*>(+[] { return mpitune::kFromFakeBinding; });
}
