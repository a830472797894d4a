// Works out which messages were in flight between two ranks when their totals were read. The totals give only the
// number of messages and the sum of their envelopes (communicator and tag), so there may be no answer. The search is
// bounded.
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
