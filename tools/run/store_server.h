// For launchers without a name service: the store through which the job's daemons find their root.
#pragma once

#include "daemon/overlay/overlay.h"

namespace mpitune {

class StoreServer {
 public:
  // It throws if there is no port.
  explicit StoreServer(const Ports& ports);
  // For kStoreVariable. It holds the key, so it may go to the ranks only through the environment.
  [[nodiscard]] const std::string& invitation() const { return invitation_; }

 private:
  Overlay overlay_;
  std::string invitation_;
};

}  // namespace mpitune
