// One call of a tuned collective, as the algorithms need it.
#pragma once

#include "pmpi/binding/arguments.h"
#include "tuner/collectives/algorithms.h"

namespace mpitune {

// It may be on a GPU, or be MPI_BOTTOM. Only the MPI touches what it points to.
struct TypedBuffer {
  void* address = nullptr;
  int count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;

  [[nodiscard]] MPI_Aint extent() const;
  [[nodiscard]] TypedBuffer shifted(MPI_Aint bytes) const {
    return {from_word<void*>(word_of(address) + bytes), count, type};
  }
  [[nodiscard]] TypedBuffer times(int blocks) const { return {address, count * blocks, type}; }
};

struct TunedCall {
  CallClass calls;
  uint64_t bytes = 0;  // of the message, or of one rank's block
  MPI_Comm comm = MPI_COMM_NULL;
  TypedBuffer send;  // the same as `receive` if the call is in place
  TypedBuffer receive;
  MPI_Op op = MPI_OP_NULL;
  int root = 0;
  bool is_in_place = false;
  const Arguments* original = nullptr;  // null for a call of mpitune's own

  // As the MPI would run it without tuning.
  [[nodiscard]] int run_default() const;
};

struct ClassifiedCall {
  CallClass calls;
  uint64_t bytes = 0;
  bool is_tunable = false;
};

// All ranks of a legal call get the same result. A call that the MPI must refuse is not tunable, so it is not counted
// and the program may repeat it. It is for a call on an intracommunicator, inside its handler.
ClassifiedCall classify_call(const Arguments& arguments, int ranks) noexcept;
// For a tunable call. The result refers to `arguments`.
TunedCall read_tuned_call(const Arguments& arguments, const CallClass& calls, uint64_t bytes);

}  // namespace mpitune
