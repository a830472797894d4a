// Which messages were still under way when a pair's totals were read, as far as their number and the sum of their
// envelopes tell.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace mpitune {

// For each of the `envelopes` that the pair is known to use, how many more were sent than received, if only one answer
// fits. `surplus` is negative where the receiver's totals are the later ones.
std::vector<std::optional<int64_t>> messages_in_flight(const std::vector<uint64_t>& envelopes, int64_t surplus,
                                                       uint64_t sum);

}  // namespace mpitune
