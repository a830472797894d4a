// This host's end of the overlay. It has a thread of its own, so that nothing else that the process does can hold up
// the tree. Everything else, in this process too, is its client through an Exchange. It opens no TCP port and makes no
// connection until a client has posted a Plan.
#pragma once

#include <memory>
#include <thread>

#include "common/exchange/membership.h"

namespace mpitune {

class Overlay {
 public:
  // Clients of this user connect to `listener`, an abstract socket that listens.
  Overlay(Fd listener, std::string socket_name);
  // With a socket of a random name.
  Overlay();
  Overlay(const Overlay&) = delete;
  Overlay& operator=(const Overlay&) = delete;
  ~Overlay();

  [[nodiscard]] const std::string& socket_name() const { return socket_name_; }
  [[nodiscard]] Exchange connect() const { return Exchange(connect_to_overlay(socket_name_)); }

 private:
  void start(Fd listener);

  std::string socket_name_;
  Fd stop_;
  std::thread thread_;
};

}  // namespace mpitune
