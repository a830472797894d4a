// The 32 bits in which a rank records the arguments of a collective call, so that they can be compared with those of
// the other ranks. They are part of the journal's format.
#pragma once

#include <cstdint>

#include "common/fields.h"

namespace mpitune {

enum class Op : uint8_t {
  kNone,
  kMax,
  kMin,
  kSum,
  kProd,
  kLand,
  kLor,
  kLxor,
  kBand,
  kBor,
  kBxor,
  kMaxloc,
  kMinloc,
  kReplace,
  kNoOp,
  kUser
};
MPITUNE_ENUM_NAMES(Op, "", "MPI_MAX", "MPI_MIN", "MPI_SUM", "MPI_PROD", "MPI_LAND", "MPI_LOR", "MPI_LXOR", "MPI_BAND",
                   "MPI_BOR", "MPI_BXOR", "MPI_MAXLOC", "MPI_MINLOC", "MPI_REPLACE", "MPI_NO_OP", "a user's operation")

// From the top: 4 bits for the operation, then 14 each of a hash of the bytes and of the type signature.
struct CollectiveBrief {
  static constexpr uint32_t kHashBits = (1U << 14U) - 1;

  Op op;
  uint32_t bytes;
  uint32_t types;  // 0 matches any other

  static constexpr CollectiveBrief unpack(int32_t packed) {
    const auto bits = static_cast<uint32_t>(packed);
    return {static_cast<Op>(bits >> 28U), bits >> 14U & kHashBits, bits & kHashBits};
  }
  [[nodiscard, gnu::always_inline]] constexpr int32_t pack() const {
    return static_cast<int32_t>(static_cast<uint32_t>(op) << 28U | bytes << 14U | types);
  }
};

}  // namespace mpitune
