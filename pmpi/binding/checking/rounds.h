// Sums a Round over a communicator's members. It is done with point-to-point messages, since a member that stops can
// then send all its part at once, and need not wait for the others.
#pragma once

#include <memory>
#include <optional>

#include "pmpi/binding/checking/comparison.h"

namespace mpitune {

// A program may rely, wrongly, on a collective that does not wait for all members. With `may_leave`, this rank then
// goes on after a while and gets nothing. It finishes that round during a later one.
std::optional<Round> sum_over_members(Round own, const std::shared_ptr<Comparison>& comparison, bool may_leave);

// Waits for the rounds that this rank has left. Returns whether some member has stopped in one of them.
bool finish_rounds(const std::shared_ptr<Comparison>& comparison);

}  // namespace mpitune
