// Which collective calls are tuned, how they are classed, and which algorithms may run each class. Every result depends
// only on values that the standard requires to be equal on all ranks.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "common/fields.h"
#include "tuner/collectives/placement.h"

namespace mpitune {

enum class TunedFunction : uint8_t { kAllreduce, kReduce, kBcast, kAllgather, kAlltoall, kBarrier };
MPITUNE_ENUM_NAMES(TunedFunction, "MPI_Allreduce", "MPI_Reduce", "MPI_Bcast", "MPI_Allgather", "MPI_Alltoall",
                   "MPI_Barrier")
constexpr std::array kTunedFunctions = {TunedFunction::kAllreduce, TunedFunction::kReduce,   TunedFunction::kBcast,
                                        TunedFunction::kAllgather, TunedFunction::kAlltoall, TunedFunction::kBarrier};

// Such as "Allreduce".
constexpr std::string_view short_name_of(TunedFunction function) {
  return name_of(function).substr(std::string_view("MPI_").size());
}
constexpr bool is_reduction(TunedFunction function) {
  return function == TunedFunction::kAllreduce || function == TunedFunction::kReduce;
}
constexpr bool has_block_for_each_rank(TunedFunction function) {
  return function == TunedFunction::kAllgather || function == TunedFunction::kAlltoall;
}

// The names are stored in the cache.
enum class Algorithm : uint8_t {
  kDefault,
  kByHost,
  kByHostInSlices,
  kReduceScatter,
  kBinomialTree,
  kPairwise,
  kOwnRecursiveDoubling,
  kOwnReduceScatter,
  kOwnRing,
  kOwnBruck,
  kOwnScattered,
};
MPITUNE_ENUM_NAMES(Algorithm, "default", "by host", "by host in slices", "reduce-scatter", "binomial tree", "pairwise",
                   "the MPI's recursive doubling", "the MPI's reduce-scatter", "the MPI's ring", "the MPI's Bruck",
                   "the MPI's scattered")
constexpr size_t kAlgorithms = enum_names(Algorithm{}).size();

// Whether the MPI itself runs it, when a control variable tells it to.
constexpr bool is_mpis_own(Algorithm algorithm) { return algorithm >= Algorithm::kOwnRecursiveDoubling; }

using AlgorithmSet = uint32_t;
constexpr AlgorithmSet bit_of(Algorithm algorithm) { return 1U << static_cast<unsigned>(algorithm); }

// No buffer of a tuned call is larger, so every count fits an int.
constexpr uint64_t kLargestTunedBuffer = uint64_t{1} << 30U;
// An MPI may send a smaller MPI_Bcast or MPI_Reduce eagerly. Some programs wrongly rely on that, and tuning waits.
constexpr uint64_t kSmallestRootedCall = uint64_t{64} << 10U;
constexpr uint64_t kMostScratchForOneCall = uint64_t{32} << 20U;

// `bytes` is the size of the message, or of one rank's block.
constexpr bool has_tunable_size(TunedFunction function, uint64_t bytes, int ranks) {
  if (function == TunedFunction::kBarrier) return true;
  const bool is_rooted = function == TunedFunction::kBcast || function == TunedFunction::kReduce;
  return bytes >= (is_rooted ? kSmallestRootedCall : 1) && bytes <= kLargestTunedBuffer &&
         (!has_block_for_each_rank(function) || bytes * ranks <= kLargestTunedBuffer);
}

// The calls on one communicator that share a choice.
struct CallClass {
  static constexpr size_t kSizes = std::bit_width(kLargestTunedBuffer);
  static constexpr size_t kCount = (kTunedFunctions.size() + 2) * kSizes;

  TunedFunction function = TunedFunction::kBarrier;
  bool is_inexact = false;  // a reduction whose result depends on the order of its operands
  uint64_t up_to = 0;       // bytes: a power of 2, or 0 for a barrier

  static constexpr CallClass of(TunedFunction function, bool is_inexact, uint64_t bytes) {
    return {function, is_inexact, bytes == 0 ? 0 : std::bit_ceil(bytes)};
  }
  [[nodiscard]] constexpr size_t index() const {
    const size_t row = static_cast<size_t>(function) + (is_inexact ? kTunedFunctions.size() : 0);
    return row * kSizes + (up_to == 0 ? 0 : std::countr_zero(up_to));
  }
  // Roughly how many small calls take as long as one of these, from 1 to 32. It is used before any has been timed.
  [[nodiscard]] constexpr uint32_t weight() const { return std::clamp<uint64_t>(up_to >> 11U, 1, 32); }
};

// The alternatives to the MPI's default, the most promising first.
struct Alternatives {
  std::array<Algorithm, kAlgorithms> algorithms{};
  size_t count = 0;

  [[nodiscard]] bool has(Algorithm algorithm) const {
    return std::count(algorithms.begin(), algorithms.begin() + count, algorithm) != 0;
  }
};
// `own` are those that the MPI offers for the function.
Alternatives alternatives_for(const CallClass& calls, const RankPlacement& placement, AlgorithmSet own = 0);
// The most memory that the algorithm needs on any rank, beside the program's buffers.
uint64_t scratch_for(Algorithm algorithm, const CallClass& calls, const RankPlacement& placement);

enum class ElementKind : uint8_t {
  kOther,
  kInteger,
  kNarrowInteger,  // Open MPI's vector code saturates sums of 8 and 16 bits, and its scalar code wraps them
  kFloating,       // even their maximum depends on the order, given a NaN or zeros of both signs
};
// Of a predefined type without holes.
ElementKind element_kind(std::string_view name, uint64_t size);

}  // namespace mpitune
