#include "common/log.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/fd.h"
#include "common/text.h"

namespace mpitune {

void print_to_stderr(std::string_view text) {
  sigset_t pipe_signal;
  sigset_t before;
  sigemptyset(&pipe_signal);
  sigaddset(&pipe_signal, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
  while (!text.empty()) {
    const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
    if (written > 0) {
      text.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      const timespec at_once{};
      if (errno == EPIPE) sigtimedwait(&pipe_signal, nullptr, &at_once);
      break;
    }
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void log_line(std::string_view text) { print_to_stderr("mpitune: " + printable(text) + "\n"); }

void release_stderr() { dup2(Fd(open("/dev/null", O_WRONLY | O_CLOEXEC)).get(), STDERR_FILENO); }

}  // namespace mpitune
