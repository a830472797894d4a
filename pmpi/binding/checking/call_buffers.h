// The memory that a call reads and writes on this rank, as far as that is certain.
#pragma once

#include "pmpi/binding/arguments.h"
#include "pmpi/binding/state/thread.h"

namespace mpitune {

struct CallBuffer {
  Kind argument = Kind::kNone;
  Word first = 0;
  uint64_t count = 0;  // 0 for none
  const Datatype* type = nullptr;
  bool is_written = false;

  [[nodiscard]] uint64_t bytes() const { return count == 0 ? 0 : count * type->size; }
};

// What it sends, and what it receives. Left out are a type with gaps, a side with a count for each rank, and the
// collectives of intercommunicators and topologies.
using CallBuffers = std::array<CallBuffer, 2>;
CallBuffers buffers_of(const Arguments& arguments, Thread& thread);

// Whether any number of these fill one block of memory, from the buffer's address on.
inline bool is_dense(const Datatype& type) {
  const auto size = static_cast<int64_t>(type.size);
  return type.state == HandleState::kUsable && size > 0 && type.true_lb == 0 && type.true_extent == size &&
         type.extent == size;
}

}  // namespace mpitune
