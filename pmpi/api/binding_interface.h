// The whole interface between the front (libmpitune.so, which knows no ABI) and the binding that it loads for an ABI.
#pragma once

#include <cstdint>

#include "generated/function_list.h"

namespace mpitune {

// Every parameter of a wrapped function is an integer or a pointer, and is passed in one register or stack slot.
using Word = uintptr_t;

namespace id {
#define MPITUNE_ID(number, name, ...) name = (number),
enum Function : uint16_t { MPITUNE_FUNCTIONS(MPITUNE_ID) kCount };
#undef MPITUNE_ID
}  // namespace id

// A binding's one exported symbol. `slots` holds the next definition of each function, or null if there is none, and
// the binding replaces those that it wraps.
using BindFunction = void(void** slots);
constexpr const char* kBindSymbol = "mpitune_bind";

}  // namespace mpitune
