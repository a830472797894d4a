#include "pmpi/binding/checking/balances.h"

#include <mutex>

namespace mpitune {
namespace {

struct FreedBalances {
  std::mutex lock;
  Balance sum;
};

FreedBalances& freed_balances() {
  static auto* const only = new FreedBalances;
  return *only;
}

}  // namespace

void keep_balance(const Communicator& freed) {
  const std::lock_guard held(freed_balances().lock);
  freed_balances().sum += freed.balance;
}

std::vector<CommunicatorBalance> all_balances() {
  constexpr size_t kMostNamed = 64;
  const std::lock_guard held(freed_balances().lock);
  std::vector<CommunicatorBalance> balances = {{0, freed_balances().sum}};
  Communicators::table().for_each([&](const CommunicatorEntry& entry) {
    if (!entry.object || entry.object->lacks_global_id) return;
    if (balances.size() > kMostNamed) {
      balances[0].balance += entry.object->balance;
    } else {
      balances.push_back({entry.object->id, entry.object->balance});
      balances.back().balance.calls = entry.object->collectives.get();
    }
  });
  return balances;
}

}  // namespace mpitune
