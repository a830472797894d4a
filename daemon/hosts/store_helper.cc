#include "daemon/hosts/store_helper.h"

#include "common/files.h"
#include "common/hash.h"
#include "common/process.h"
#include "daemon/overlay/overlay.h"
#include "tuner/rendezvous/helper_store.h"

namespace mpitune {
namespace {

// The store of `mpitune run`, which is the root of a tree of visitors.
class VisitedStore : public KeyValueStore {
 public:
  explicit VisitedStore(const OpenStore& where) : prefix_(where.run + "/") {
    exchange_.post(kPlanKey, encode(Plan{Plan::kVisitor, decode<Invitation>(from_hex(where.invitation))}));
    const auto has_settled = [this] {
      return has(std::array{TreeState::kAttached, TreeState::kCutOff}, tree_state_of(exchange_).link);
    };
    exchange_.wait_until(has_settled, for_seconds(kRoundTripWithin));
    if (tree_state_of(exchange_).link != TreeState::kAttached) throw Error("`mpitune run` cannot be reached");
  }

  void post(const std::string& key, const std::string& value) override {
    exchange_.post(prefix_ + key, value);
    make_round_trip();
  }

  std::optional<std::string> peek(const std::string& key) override {
    if (exchange_.peek(prefix_ + key) == nullptr) make_round_trip();
    const std::string* const value = exchange_.peek(prefix_ + key);
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }

 private:
  static constexpr double kRoundTripWithin = 8;

  // Items keep their order, so all that was sent or asked for before has then been dealt with.
  void make_round_trip() {
    const std::string count = std::to_string(++round_trips_);
    exchange_.replace(echo_key_, count);
    const auto has_returned = [&] {
      return exchange_.peek(echo_key_) != nullptr && *exchange_.peek(echo_key_) == count;
    };
    if (!exchange_.wait_until(has_returned, for_seconds(kRoundTripWithin)))
      throw Error("`mpitune run` does not answer");
  }

  Overlay overlay_;
  Exchange exchange_ = overlay_.connect();
  std::string prefix_;
  std::string echo_key_ = "echo/" + random_token();
  int round_trips_ = 0;
};

}  // namespace

int run_store_helper() {
  constexpr double kForEver = 1e9;
  Channel rank{Fd(kParentChannel)};
  const auto where = rank.expect<OpenStore>(kForEver);
  std::unique_ptr<KeyValueStore> store;
  if (where.folder.empty()) {
    store = std::make_unique<VisitedStore>(where);
  } else {
    store = std::make_unique<FolderStore>(where.folder);
  }
  rank.send(StoreAnswer{.is_on_local_disk = !where.folder.empty() && is_on_local_file_system(where.folder)});
  try {
    for (;;) {
      const auto request = rank.expect<StoreRequest>(kForEver);
      if (request.value) store->post(request.key, from_hex(*request.value));
      const auto found = request.value ? std::nullopt : store->peek(request.key);
      rank.send(StoreAnswer{found ? std::optional(to_hex(*found)) : std::nullopt});
    }
  } catch (const ChannelClosed&) {
    return 0;
  }
}

}  // namespace mpitune
