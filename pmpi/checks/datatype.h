// What the checks know of a datatype and of a reduction operation, as plain values that need no MPI.
#pragma once

#include <array>
#include <string_view>

#include "common/fields.h"
#include "pmpi/checks/signature.h"
#include "protocol/collective_brief.h"

namespace mpitune {

enum class HandleState : uint8_t { kUsable, kUncommitted, kNull, kFreed, kGarbage };

constexpr uint16_t bit_of(Op op) { return static_cast<uint16_t>(1U << static_cast<unsigned>(op)); }
// The operations that the standard defines on a predefined type, as bits.
uint16_t operations_on(std::string_view type);

struct Operation {
  HandleState state = HandleState::kUsable;
  Op op = Op::kUser;
};

using TypeName = std::array<char, 32>;

struct Datatype {
  HandleState state = HandleState::kUsable;
  bool predefined = false;
  bool shared = false;         // the program may hold the handle more than once, so one free does not end it
  bool has_signature = false;  // before it is committed
  uint16_t reductions = bit_of(Op::kUser);
  uint16_t accumulations = UINT16_MAX;
  uint64_t size = 0;
  Signature signature;
  int64_t extent = 0;
  int64_t true_lb = 0;
  int64_t true_extent = 0;
  TypeName name{};
};

}  // namespace mpitune
