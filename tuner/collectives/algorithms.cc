#include "tuner/collectives/algorithms.h"

#include "common/text.h"

namespace mpitune {
namespace {

constexpr uint64_t kLargestElement = 32;
constexpr uint64_t kLargestBruckBlock = 4096;

// Every slice must hold an element, whichever size and type a call of the class has.
bool can_slice(const CallClass& calls, int slices) {
  return slices > 1 && calls.up_to >= std::max<uint64_t>(4096, 2 * kLargestElement * slices);
}

}  // namespace

uint64_t scratch_for(Algorithm algorithm, const CallClass& calls, const RankPlacement& placement) {
  if (algorithm == Algorithm::kByHostInSlices) return calls.up_to / placement.fewest_on_a_host() + kLargestElement;
  if (algorithm == Algorithm::kReduceScatter) return calls.up_to / placement.ranks() + kLargestElement;
  if (algorithm != Algorithm::kByHost) return 0;
  if (calls.function == TunedFunction::kReduce) return 2 * calls.up_to;
  if (calls.function != TunedFunction::kAlltoall) return 0;
  return 2 * calls.up_to * placement.ranks() * placement.most_on_a_host();
}

Alternatives alternatives_for(const CallClass& calls, const RankPlacement& placement, AlgorithmSet own) {
  Alternatives found;
  const auto offer = [&](Algorithm algorithm, bool applies) {
    if (applies && scratch_for(algorithm, calls, placement) <= kMostScratchForOneCall)
      found.algorithms.at(found.count++) = algorithm;
  };
  offer(Algorithm::kByHost, placement.has_two_levels());
  offer(Algorithm::kByHostInSlices, calls.function == TunedFunction::kAllreduce && placement.has_two_levels() &&
                                        can_slice(calls, placement.fewest_on_a_host()));
  offer(Algorithm::kReduceScatter, is_reduction(calls.function) && can_slice(calls, placement.ranks()));
  offer(Algorithm::kBinomialTree, calls.function == TunedFunction::kBcast && placement.ranks() > 2);
  offer(Algorithm::kPairwise, has_block_for_each_rank(calls.function));
  for (size_t number = 0; number < kAlgorithms; ++number) {
    const auto algorithm = static_cast<Algorithm>(number);
    const bool slices = algorithm == Algorithm::kOwnReduceScatter ||
                        (algorithm == Algorithm::kOwnRing && !has_block_for_each_rank(calls.function));
    // Bruck's algorithm copies all blocks, to memory that the MPI allocates.
    const bool is_too_large = algorithm == Algorithm::kOwnBruck && calls.up_to > kLargestBruckBlock;
    offer(algorithm,
          (own & bit_of(algorithm)) != 0 && !is_too_large && (!slices || can_slice(calls, placement.ranks())));
  }
  return found;
}

ElementKind element_kind(std::string_view name, uint64_t size) {
  const auto names = [&](std::initializer_list<std::string_view> words) {
    return std::any_of(words.begin(), words.end(), [&](std::string_view word) { return contains(name, word); });
  };
  if (!name.starts_with("MPI_") || size > kLargestElement || names({"WCHAR", "CHARACTER"})) return ElementKind::kOther;
  if (names({"FLOAT", "DOUBLE", "REAL", "COMPLEX"})) return ElementKind::kFloating;
  if (!names({"INT", "LONG", "SHORT", "UNSIGNED", "CHAR", "BYTE", "BOOL", "LOGICAL", "OFFSET", "COUNT"}))
    return ElementKind::kOther;
  return size < 4 ? ElementKind::kNarrowInteger : ElementKind::kInteger;
}

}  // namespace mpitune
