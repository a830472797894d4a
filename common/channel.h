// Messages between mpitune's processes on one host: a type, a JSON body and at most one descriptor.
#pragma once

#include <optional>
#include <string>

#include "common/fd.h"
#include "common/json.h"

namespace mpitune {

struct Message {  // NOLINT(bugprone-exception-escape): a false report about nlohmann::json's members
  std::string type;
  Json body;
  Fd fd;
};

// The other side has gone.
class ChannelClosed : public Error {
 public:
  ChannelClosed() : Error("the other process has gone") {}
};

class Channel {
 public:
  Channel() = default;
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  void send(std::string_view type, const Json& body = {}, int fd = -1) const;
  // Nothing if no whole message came within `seconds`. It throws ChannelClosed once all messages are read.
  std::optional<Message> receive(double seconds);
  // The body of the next message, which must be of this type and come in time.
  Json expect(std::string_view type, double seconds);

  [[nodiscard]] int fd() const { return socket_.get(); }
  // Forgets the descriptor without closing it.
  void abandon() { socket_.release(); }

 private:
  bool fill(size_t wanted);

  Fd socket_;
  std::string partial_;
  Fd partial_fd_;
};

}  // namespace mpitune
