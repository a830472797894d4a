#include "pmpi/checks/signature.h"

#include <array>

#include "common/hash.h"
#include "common/text.h"

namespace mpitune {
namespace {

constexpr uint64_t kPrime = (uint64_t{1} << 61U) - 1;
constexpr uint64_t kPoint = 0x1234'5678'9ABC'DEF1;

uint64_t product(uint64_t one, uint64_t other) {
  const auto whole = static_cast<__uint128_t>(one) * other;
  return (static_cast<uint64_t>(whole & kPrime) + static_cast<uint64_t>(whole >> 61U)) % kPrime;
}

uint64_t inverse(uint64_t value) {
  uint64_t result = 1;
  for (uint64_t exponent = kPrime - 2; exponent != 0; exponent >>= 1U, value = product(value, value)) {
    if ((exponent & 1U) != 0) result = product(result, value);
  }
  return result;
}

}  // namespace

Sequence Sequence::unknown() {
  Sequence sequence;
  sequence.unknown_ = true;
  return sequence;
}

Sequence Sequence::named(std::string_view name) {
  constexpr std::string_view kInt = "MPI_INT";
  constexpr std::array<std::string_view, 3> kSpelledOut[] = {
      {"MPI_LONG_LONG", "MPI_LONG_LONG_INT"},
      {"MPI_C_FLOAT_COMPLEX", "MPI_C_COMPLEX"},
      {"MPI_2INT", kInt, kInt},
      {"MPI_FLOAT_INT", "MPI_FLOAT", kInt},
      {"MPI_DOUBLE_INT", "MPI_DOUBLE", kInt},
      {"MPI_LONG_INT", "MPI_LONG", kInt},
      {"MPI_SHORT_INT", "MPI_SHORT", kInt},
      {"MPI_LONG_DOUBLE_INT", "MPI_LONG_DOUBLE", kInt},
      {"MPI_2INTEGER", "MPI_INTEGER", "MPI_INTEGER"},
      {"MPI_2REAL", "MPI_REAL", "MPI_REAL"},
      {"MPI_2DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION"}};
  if (name.empty() || name == "MPI_LB" || name == "MPI_UB") return {};
  if (name == "MPI_PACKED" || !name.starts_with("MPI_")) return unknown();
  for (const auto& [whole, first, second] : kSpelledOut) {
    if (name == whole) return named(first).then(named(second));
  }
  Sequence sequence;
  sequence.first_ = sequence.hash_ = stable_hash(name) % kPrime;
  sequence.power_ = kPoint;
  sequence.length_ = 1;
  return sequence;
}

Sequence Sequence::then(const Sequence& other) const {
  Sequence both;
  both.hash_ = (product(hash_, other.power_) + other.hash_) % kPrime;
  both.power_ = product(power_, other.power_);
  both.length_ = length_ + other.length_;
  both.first_ = length_ != 0 ? first_ : other.first_;
  both.unknown_ = unknown_ || other.unknown_;
  return both;
}

Sequence Sequence::repeated(uint64_t times) const {
  Sequence result;
  for (Sequence doubled = *this; times != 0; times >>= 1U, doubled = doubled.then(doubled)) {
    if ((times & 1U) != 0) result = result.then(doubled);
  }
  return result;
}

// Repeating a sequence multiplies its hash and (power - 1) by the same geometric sum.
Signature Signature::of(const Sequence& sequence) {
  if (sequence.unknown_ || sequence.length_ == 0) return {};
  return {product(sequence.hash_, inverse(sequence.power_ - 1)), sequence.first_, sequence.length_};
}

bool can_receive(const Signature& sent, uint64_t count, const Signature& received) {
  if (count == 0 || sent.pattern == 0 || received.pattern == 0 || sent.pattern == received.pattern) return true;
  // A message may end within an item, and then only its start is known to be wrong.
  return sent.first == received.first && (sent.length * count) % received.length != 0;
}

}  // namespace mpitune
