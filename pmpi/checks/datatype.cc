#include "pmpi/checks/datatype.h"

#include "common/environment.h"

namespace mpitune {

uint16_t operations_on(std::string_view type) {
  constexpr unsigned kOrder = bit_of(Op::kMax) | bit_of(Op::kMin);
  constexpr unsigned kArithmetic = bit_of(Op::kSum) | bit_of(Op::kProd);
  constexpr unsigned kLogic = bit_of(Op::kLand) | bit_of(Op::kLor) | bit_of(Op::kLxor);
  constexpr unsigned kBits = bit_of(Op::kBand) | bit_of(Op::kBor) | bit_of(Op::kBxor);
  constexpr unsigned kLocations = bit_of(Op::kMaxloc) | bit_of(Op::kMinloc);
  const auto with_users = [](unsigned bits) { return static_cast<uint16_t>(bits | bit_of(Op::kUser)); };
  if (starts_with_any(
          type, {"MPI_2", "MPI_FLOAT_INT", "MPI_DOUBLE_INT", "MPI_LONG_INT", "MPI_SHORT_INT", "MPI_LONG_DOUBLE_INT"}))
    return with_users(kLocations);
  if (contains(type, "COMPLEX")) return with_users(kArithmetic);
  if (contains(type, "BOOL") || contains(type, "LOGICAL")) return with_users(kLogic);
  if (contains(type, "FLOAT") || contains(type, "DOUBLE") || contains(type, "REAL"))
    return with_users(kOrder | kArithmetic);
  if (type == "MPI_BYTE") return with_users(kBits);
  if (type == "MPI_PACKED") return with_users(0);
  // Integers, and MPI_CHAR, which every MPI takes for one. A type that was renamed may be anything.
  return with_users(kOrder | kArithmetic | kLogic | kBits | (type.starts_with("MPI_") ? 0 : kLocations));
}

}  // namespace mpitune
