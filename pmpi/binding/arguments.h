// A wrapped call's arguments, found by their Kind, so that one handler serves many functions. In a wrapper that inlines
// its handler the function is a constant, and the look-ups cost nothing.
#pragma once

#include "common/text.h"
#include "pmpi/api/function_table.h"
#include "pmpi/binding/abi.h"
#include "pmpi/checks/rules.h"

namespace mpitune {

// It is passed by value, so that no slow path makes the compiler forget which function it is.
struct Arguments {
  const Function* function;
  Word* words;  // and after them, the caller's stack pointer
  const void* caller;
  void* next;
  // The call has been admitted already, and has no strict checks and no counters. An inlined handler serves no other.
  bool is_plain = false;

  [[nodiscard]] MPITUNE_HOT bool has(Kind kind) const { return function->has(kind); }
  [[nodiscard]] MPITUNE_HOT bool is(id::Function family) const { return function->family == family; }
  template <class Value>
  [[nodiscard]] MPITUNE_HOT Value get(Kind kind) const {
    return from_word<Value>(words[function->place_of(kind)]);
  }
  template <class Value>
  MPITUNE_HOT void set(Kind kind, Value value) const {
    words[function->place_of(kind)] = word_of(value);
  }
  // An int, or in a large-count call 64 bits.
  [[nodiscard]] MPITUNE_HOT int64_t count(Kind kind) const {
    return function->large ? get<int64_t>(kind) : get<int>(kind);
  }
  [[nodiscard]] MPITUNE_HOT int64_t count(Kind kind, int index) const {
    return function->large ? get<const int64_t*>(kind)[index] : get<const int*>(kind)[index];
  }
  [[nodiscard]] MPITUNE_HOT int peer(Kind kind) const { return has(kind) ? neutral_peer(get<int>(kind)) : kNoPeer; }

  [[nodiscard]] MPITUNE_HOT Word frame() const { return words[function->arity]; }

  [[nodiscard]] MPITUNE_HOT Violation check_pointers() const {
    for (unsigned rest = function->needed; rest != 0; rest &= rest - 1) {
      if (words[__builtin_ctz(rest)] == 0) return {Rule::kNullPointer, Kind::kNone, __builtin_ctz(rest) + 1};
    }
    return {};
  }

  // Calls the next definition of the function: the MPI's, or that of another PMPI tool.
  [[nodiscard]] MPITUNE_HOT int forward() const { return forward_with<0>(); }

 private:
  static constexpr size_t kMostArguments = 13;

  template <size_t Arity>
  [[nodiscard]] MPITUNE_HOT int forward_with() const {
    if constexpr (Arity < kMostArguments) {
      if (function->arity > Arity) return forward_with<Arity + 1>();
    }
    return forward_these(std::make_index_sequence<Arity>());
  }
  template <size_t... Place>
  [[nodiscard]] MPITUNE_HOT int forward_these(std::index_sequence<Place...> /*places*/) const {
    return reinterpret_cast<int (*)(decltype(Place)...)>(next)(words[Place]...);
  }
};

}  // namespace mpitune
