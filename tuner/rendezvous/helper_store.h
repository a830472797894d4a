// A store for launchers without a name service. A helper process reaches it, since that can hang or needs ZeroMQ.
#pragma once

#include "common/channel.h"
#include "tuner/rendezvous/key_value_store.h"

namespace mpitune {

// `mpitune run` serves a store, and puts the invitation to it in this variable, in hex.
constexpr const char* kStoreVariable = "_MPITUNE_STORE";

// It has an invitation or a folder.
struct OpenStore {
  std::string invitation;
  std::string run;  // a prefix for keys
  std::string folder;
  MPITUNE_MESSAGE(OpenStore, invitation, run, folder)
};
struct StoreRequest {
  std::string key;
  std::optional<std::string> value;  // in hex, to be posted; without one the key is looked up
  MPITUNE_MESSAGE(StoreRequest, key, value)
};
// To both. A failure is the message "error".
struct StoreAnswer {
  std::optional<std::string> value;
  bool is_on_local_disk = false;
  MPITUNE_MESSAGE(StoreAnswer, value, is_on_local_disk)
};

class HelperStore : public KeyValueStore {
 public:
  // It throws if the store cannot be reached.
  explicit HelperStore(const OpenStore& where);
  void post(const std::string& key, const std::string& value) override;
  std::optional<std::string> peek(const std::string& key) override;
  [[nodiscard]] bool may_be_unshared() const override { return is_on_local_disk_; }

 private:
  template <class Request>
  StoreAnswer ask(const Request& request);

  Channel helper_;
  bool is_on_local_disk_ = false;
};

}  // namespace mpitune
