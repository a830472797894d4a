// Type signatures, in a form that is compared in a few instructions however the types were built.
// Types that match always compare as matching. Nothing here calls the MPI.
#pragma once

#include <cstdint>
#include <string_view>

namespace mpitune {

// A sequence of basic types, hashed as a polynomial.
class Sequence {
 public:
  Sequence() = default;
  // Of a predefined type. Synonyms are one type, and a pair type is its two members.
  static Sequence named(std::string_view name);
  // It matches anything.
  static Sequence unknown();

  [[nodiscard]] Sequence repeated(uint64_t times) const;
  [[nodiscard]] Sequence then(const Sequence& other) const;

 private:
  friend struct Signature;
  uint64_t hash_ = 0;
  uint64_t power_ = 1;
  uint64_t length_ = 0;
  uint64_t first_ = 0;
  bool unknown_ = false;
};

struct Signature {
  // A hash of the shortest sequence of which this one is a repetition. 0 matches anything.
  uint64_t pattern = 0;
  uint64_t first = 0;
  uint64_t length = 0;

  static Signature of(const Sequence& sequence);
  [[nodiscard]] constexpr Signature repeated(uint64_t times) const { return {pattern, first, length * times}; }
};

// Whether `count` items of `sent` can be the start of any number of items of `received`. In doubt they can.
bool can_receive(const Signature& sent, uint64_t count, const Signature& received);

}  // namespace mpitune
