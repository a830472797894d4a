#include "tuner/rendezvous/pmi1_wire.h"

#include <sys/socket.h>

#include <array>

#include "common/clock.h"
#include "common/error.h"
#include "common/fd.h"

namespace mpitune {

Variables parse_pmi_line(std::string_view line) {
  Variables words;
  for (const auto& word : split(line, " ")) {
    const size_t equals = word.find('=');
    if (equals != std::string::npos) words.emplace(word.substr(0, equals), word.substr(equals + 1));
  }
  return words;
}

std::optional<std::string> read_pmi_line(int socket, double seconds) {
  std::array<char, 8192> bytes;
  for (Stopwatch waited;;) {
    const ssize_t count = recv(socket, bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) throw Error("the PMI connection has closed");
    const std::string_view seen(bytes.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)));
    if (const size_t end = seen.find('\n'); end != std::string_view::npos) {
      recv(socket, bytes.data(), end + 1, MSG_DONTWAIT);
      return std::string(seen.substr(0, end));
    }
    const double left = seconds - waited.seconds();
    if (left <= 0) return std::nullopt;
    if (count > 0) sleep_seconds(1e-4);
    wait_readable(socket, std::min(left, 0.25));
  }
}

}  // namespace mpitune
