// Each rank adds a checksum of each collective call to its communicator's Balance. If the members' calls match, their
// balances sum to zero, so the report can find a mismatch without any message between the ranks.
#pragma once

#include <vector>

#include "pmpi/binding/checking/collective_arguments.h"

namespace mpitune {

MPITUNE_HOT void add_to_balance(Communicator& communicator, const Collective& collective, uint64_t number) {
  if (!communicator.is_balanced) return;
  const Checksum checksum = Checksum::of(collective.common, number, communicator.rank, communicator.size);
  communicator.balance.shape += checksum.shape + collective.own_blocks.shape;
  communicator.balance.types += checksum.types + collective.own_blocks.types;
  communicator.balance.untyped |= collective.untyped;
}

// Keeps the balance of a communicator that is being freed, for the end of the job.
void keep_balance(const Communicator& freed);
std::vector<CommunicatorBalance> all_balances();

}  // namespace mpitune
