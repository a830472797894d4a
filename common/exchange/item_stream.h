// Items over a local socket. No call blocks, so neither end can hold up the other.
#pragma once

#include "common/exchange/items.h"
#include "common/fd.h"

namespace mpitune {

class ItemStream {
 public:
  explicit ItemStream(Fd socket) : socket_(std::move(socket)) {}

  // What the socket does not take at once waits for `flush`. All three throw ChannelClosed if the other end has gone.
  void send(const Items& items);
  void flush();
  // All that has come whole. What came before the other end closed is still given.
  Items receive();

  [[nodiscard]] bool has_unsent() const { return sent_ < unsent_.size(); }
  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  Fd socket_;
  std::string unsent_;
  size_t sent_ = 0;
  std::string unread_;
};

}  // namespace mpitune
