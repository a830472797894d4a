// The messages by which every rank of a group learns a sum, by recursive doubling. It only plans them.
#pragma once

#include <bit>
#include <vector>

#include "tracing/journal/record.h"

namespace mpitune {

// A rank sends its sum so far, and adds what it receives.
struct SumStep {
  int to = kNoPeer;
  int from = kNoPeer;
  bool receives_total = false;  // which replaces its own sum
};

// The ranks beyond the largest power of two leave their part to a rank below it.
inline std::vector<SumStep> sum_steps(int rank, int size) {
  const int doubling = static_cast<int>(std::bit_floor(static_cast<unsigned>(size)));
  if (rank >= doubling) return {{rank - doubling, rank - doubling, true}};
  const bool has_extra_rank = rank + doubling < size;
  std::vector<SumStep> steps;
  if (has_extra_rank) steps.push_back({.from = rank + doubling});
  for (int distance = 1; distance < doubling; distance *= 2) steps.push_back({rank ^ distance, rank ^ distance});
  if (has_extra_rank) steps.push_back({.to = rank + doubling});
  return steps;
}

}  // namespace mpitune
