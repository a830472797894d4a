// File descriptors that close themselves, and reads and writes that are complete or throw.
#pragma once

#include <unistd.h>

#include <string_view>
#include <utility>

namespace mpitune {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1) {
    if (fd_ >= 0) close(fd_);
    fd_ = fd;
  }

 private:
  int fd_ = -1;
};

// Two connected stream sockets, closed on exec.
std::pair<Fd, Fd> socket_pair();
// Whether `fd` has input, or has ended, within `seconds`.
bool wait_readable(int fd, double seconds);
// Both throw when not every byte could be written. Only the second is free of SIGPIPE.
void write_all(int fd, std::string_view bytes);
void send_all(int socket, std::string_view bytes);

}  // namespace mpitune
