#include "tuner/rendezvous/helper_store.h"

#include "common/hash.h"
#include "common/layout.h"

namespace mpitune {

// An answer that came late would be taken for that to the next request, so a failure is final.
template <class Request>
StoreAnswer HelperStore::ask(const Request& request) {
  constexpr double kAnswerWithin = 10;
  try {
    helper_.send(request);
    return helper_.expect<StoreAnswer>(kAnswerWithin);
  } catch (const Error& error) {
    helper_ = Channel();
    throw Error(fmt::format("the ranks' meeting place fails: {}", error.what()));
  }
}

HelperStore::HelperStore(const OpenStore& where) : helper_(spawn_helper("store")) {
  is_on_local_disk_ = ask(where).is_on_local_disk;
}

void HelperStore::post(const std::string& key, const std::string& value) { ask(StoreRequest{key, to_hex(value)}); }

std::optional<std::string> HelperStore::peek(const std::string& key) {
  const auto hex = ask(StoreRequest{key}).value;
  return hex ? std::optional(from_hex(*hex)) : std::nullopt;
}

}  // namespace mpitune
