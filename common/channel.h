// Messages between mpitune's processes on one host: a type, a JSON body and at most one descriptor.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "common/encoding.h"
#include "common/fd.h"

namespace mpitune {

struct Message {
  std::string type;
  std::string body;  // JSON
  Fd fd;
};

// The other side has gone.
class ChannelClosed : public Error {
 public:
  ChannelClosed() : Error("the other process has gone") {}
};

// Makes a struct a message: its name is the type, and the members that are listed are the body.
#define MPITUNE_MESSAGE(Name, ...)                        \
  static constexpr std::string_view kMessageType = #Name; \
  MPITUNE_FIELDS(__VA_ARGS__)

template <class T>
concept TypedMessage = requires {
  T::kMessageType;
};

// Calls the overload of `handle` for the message, which must be one of `Types`. It throws on any other.
template <TypedMessage... Types, class Handler>
void dispatch(const Message& message, std::type_identity<std::variant<Types...>> /*expected*/, Handler handle) {
  const bool is_known = ((message.type == Types::kMessageType && (handle(decode<Types>(message.body)), true)) || ...);
  if (!is_known) throw Error("a message of the unknown type " + message.type + " has come");
}

template <class... Handlers>
struct Overloads : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloads(Handlers...) -> Overloads<Handlers...>;

class Channel {
 public:
  Channel() = default;
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  template <TypedMessage Type>
  void send(const Type& message, int fd = -1) const {
    send_encoded(Type::kMessageType, encode(message), fd);
  }
  template <class Body>
  void send(std::string_view type, const Body& body) const {
    send_encoded(type, encode(body));
  }
  void send(std::string_view type) const { send_encoded(type, "null"); }
  void send_encoded(std::string_view type, std::string_view body, int fd = -1) const;

  // Nothing if no whole message came within `seconds`. It throws ChannelClosed once all messages are read.
  std::optional<Message> receive(double seconds);
  // The body of the next message, which must be of this type and come in time.
  template <class Body>
  Body expect(std::string_view type, double seconds) {
    return decode<Body>(expect_encoded(type, seconds));
  }
  template <TypedMessage Type>
  Type expect(double seconds) {
    return expect<Type>(Type::kMessageType, seconds);
  }

  [[nodiscard]] int fd() const { return socket_.get(); }
  // Forgets the descriptor without closing it.
  void abandon() { socket_.release(); }

 private:
  std::string expect_encoded(std::string_view type, double seconds);
  bool fill(size_t wanted);

  Fd socket_;
  std::string partial_;
  Fd partial_fd_;
};

}  // namespace mpitune
