#include "common/channel.h"

#include <sys/socket.h>

#include <cstring>

#include "common/clock.h"
#include "common/text.h"

namespace mpitune {
namespace {

using Length = uint32_t;
constexpr Length kLongestMessage = Length{1} << 30U;

// The parts of a sendmsg or recvmsg call with room for one descriptor.
struct Envelope {
  Envelope(char* data, size_t size) : bytes{data, size} {
    header.msg_iov = &bytes;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  iovec bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

void Channel::send_encoded(std::string_view type, std::string_view body, int fd) const {
  std::string frame = std::string(sizeof(Length), '\0').append(type).append(" ").append(body);
  const auto length = static_cast<Length>(frame.size() - sizeof(Length));
  std::memcpy(frame.data(), &length, sizeof length);
  size_t sent = 0;
  if (fd >= 0) {
    Envelope envelope(frame.data(), sent = 1);
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    if (TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &envelope.header, MSG_NOSIGNAL)) < 0) throw ChannelClosed();
  }
  try {
    send_all(socket_.get(), std::string_view(frame).substr(sent));
  } catch (const Error&) {
    throw ChannelClosed();
  }
}

// Never reads past `wanted`, so that poll() on the socket stays truthful and a descriptor stays with its message.
bool Channel::fill(size_t wanted) {
  while (partial_.size() < wanted) {
    std::array<char, 8192> block;
    Envelope envelope(block.data(), std::min(block.size(), wanted - partial_.size()));
    const ssize_t count = recvmsg(socket_.get(), &envelope.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (count <= 0) throw ChannelClosed();
    partial_.append(block.data(), static_cast<size_t>(count));
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
      partial_fd_.reset(fd);
    }
  }
  return true;
}

std::optional<Message> Channel::receive(double seconds) {
  for (Stopwatch waited;;) {
    if (Length length = 0; fill(sizeof length)) {
      std::memcpy(&length, partial_.data(), sizeof length);
      if (length > kLongestMessage) throw ChannelClosed();
      if (fill(sizeof length + length)) break;
    }
    const double left = seconds - waited.seconds();
    if (left <= 0) return std::nullopt;
    wait_readable(socket_.get(), std::min(left, 0.25));
  }
  const std::string frame = std::exchange(partial_, {}).substr(sizeof(Length));
  const size_t space = frame.find(' ');
  return Message{frame.substr(0, space), frame.substr(space + 1), std::move(partial_fd_)};
}

std::string Channel::expect_encoded(std::string_view type, double seconds) {
  auto message = receive(seconds);
  if (!message) throw Error(fmt::format("no answer within {}", format_seconds(seconds)));
  if (message->type == "error") throw Error(decode<std::string>(message->body));
  if (message->type != type) throw Error(fmt::format("got \"{}\" in place of \"{}\"", message->type, type));
  return std::move(message->body);
}

}  // namespace mpitune
