#include "common/exchange/membership.h"

#include "common/json.h"

namespace mpitune {

TreeState tree_state_of(Exchange& exchange) {
  const std::string* const state = exchange.peek(kTreeStateKey);
  return state != nullptr ? decode<TreeState>(*state) : TreeState();
}

}  // namespace mpitune
