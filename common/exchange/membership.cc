#include "common/exchange/membership.h"

#include "common/encoding.h"

namespace mpitune {

TreeState tree_state_of(Exchange& exchange) {
  const std::string* const state = exchange.peek(kTreeStateKey);
  return state != nullptr ? decode<TreeState>(*state) : TreeState();
}

Invitation open_tree(Exchange& exchange, const Ports& ports) {
  exchange.post(kPlanKey, encode(Plan{.role = Plan::kRoot, .ports = ports}));
  exchange.post(kListenKey, "1");
  const std::string* const posted = exchange.await(kInvitationKey, for_seconds(10));
  if (posted == nullptr) throw Error("the overlay does not start");
  auto invitation = decode<Invitation>(*posted);
  if (invitation.root.port != 0) return invitation;
  exchange.wait_until([&] { return !tree_state_of(exchange).reason.empty(); }, for_seconds(1));
  throw Error(tree_state_of(exchange).reason);
}

}  // namespace mpitune
