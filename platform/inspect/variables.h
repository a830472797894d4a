// Finds the C or C++ variable at an address, from debug information. It gives nothing in any doubt.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

struct Dwfl;

namespace mpitune {

// A scalar, or an array of any number of dimensions.
struct Variable {
  enum class Kind { kOther, kCharacter, kSigned, kUnsigned, kFloating };
  std::string name;
  std::string element_type;
  Kind kind = Kind::kOther;
  uint64_t element_size = 0;
  uint64_t bytes_left = 0;  // from the address to its end
};

// Among the variables that are in scope at `code`. `offset` is from the canonical frame address of the function there
// if the variable `is_on_stack`, and otherwise in the file. Structs, unions and optimised frames are never found.
std::optional<Variable> find_variable(Dwfl* file, uint64_t code, bool is_on_stack, int64_t offset);

}  // namespace mpitune
