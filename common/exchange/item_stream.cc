#include "common/exchange/item_stream.h"

#include <sys/socket.h>

#include <cstring>

#include "common/channel.h"

namespace mpitune {

using FrameLength = uint32_t;

void ItemStream::send(const Items& items) {
  for (const std::string& frame : pack_frames(items)) {
    const auto length = static_cast<FrameLength>(frame.size());
    unsent_.append(reinterpret_cast<const char*>(&length), sizeof length) += frame;
  }
  flush();
}

void ItemStream::flush() {
  while (has_unsent()) {
    const ssize_t count = ::send(fd(), unsent_.data() + sent_, unsent_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count < 0) throw ChannelClosed();
    sent_ += static_cast<size_t>(count);
  }
  unsent_ = {};
  sent_ = 0;
}

Items ItemStream::receive() {
  ssize_t count = 0;
  for (std::array<char, 8192> block; (count = recv(fd(), block.data(), block.size(), MSG_DONTWAIT)) > 0;)
    unread_.append(block.data(), static_cast<size_t>(count));
  const bool has_closed = count == 0 || (errno != EAGAIN && errno != EINTR);

  Items items;
  std::string_view rest = unread_;
  for (FrameLength length = 0; rest.size() >= sizeof length; rest.remove_prefix(sizeof length + length)) {
    std::memcpy(&length, rest.data(), sizeof length);
    if (length > kLargestFrame) throw Error("a message on the overlay is too large");
    if (rest.size() - sizeof length < length) break;
    for (Item& item : unpack_frame(rest.substr(sizeof length, length))) items.push_back(std::move(item));
  }
  unread_.erase(0, unread_.size() - rest.size());
  if (has_closed && items.empty()) throw ChannelClosed();
  return items;
}

}  // namespace mpitune
