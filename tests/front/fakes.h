// What the front's tests and the fake MPI know of each other.
#pragma once

#include <vector>

#include "pmpi/api/binding_interface.h"

namespace mpitune {

struct FakeCall {
  int function = -1;
  std::vector<Word> words;
  const void* caller = nullptr;
};

// The last call that the fake MPI got. Each of its functions returns its number.
__attribute__((visibility("default"))) FakeCall& last_fake_call();

// What MPI_Finalize returns through the fake binding.
constexpr int kFromFakeBinding = -7;

}  // namespace mpitune
