#include "tools/doctor/subprocess.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/error.h"
#include "common/process.h"

namespace mpitune {
namespace {

// The first byte says which follows, and a zero byte ends it: a library may have left a daemon with the socket.
constexpr char kAnswerMark = '=';
constexpr char kErrorMark = '!';

[[noreturn]] void run_subprocess(const std::function<std::string()>& work, int socket) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  forbid_core_dumps();
  dup2(socket, kParentChannel);
  fcntl(kParentChannel, F_SETFD, FD_CLOEXEC);
  const int null = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, stream);
  close_descriptors_from(kParentChannel + 1);
  std::string text;
  try {
    text = kAnswerMark + work();
  } catch (const std::exception& error) {
    text = kErrorMark + std::string(error.what());
  }
  try {
    send_all(kParentChannel, text + '\0');
  } catch (const Error&) {
    _exit(1);
  }
  _exit(0);  // the exit handlers of fabric libraries can hang
}

}  // namespace

Subprocess::Subprocess(const std::function<std::string()>& work, double seconds) : seconds_(seconds) {
  auto [ours, theirs] = socket_pair();
  pid_ = fork();
  if (pid_ < 0) throw_errno("cannot start a check");
  if (pid_ == 0) run_subprocess(work, theirs.get());
  setpgid(pid_, pid_);
  answer_ = std::move(ours);
}

int Subprocess::end() {
  int status = 0;
  if (pid_ < 0) return status;
  kill(-pid_, SIGKILL);
  Stopwatch waited;
  // A process that is stuck in a driver may never go.
  for (Backoff backoff; waitpid(pid_, &status, WNOHANG) == 0 && waited.seconds() < 0.5;) backoff.pause();
  pid_ = -1;
  return status;
}

Subprocess::Outcome Subprocess::finish() {
  std::string text;
  for (std::array<char, 4096> bytes; !text.ends_with('\0');) {
    if (!wait_readable(answer_.get(), std::max(0.0, started_ + seconds_ - now_seconds()))) {
      end();
      return {.problem = "no answer within " + format_seconds(seconds_), .hung = true};
    }
    const ssize_t count = read(answer_.get(), bytes.data(), bytes.size());
    if (count <= 0) return {.problem = "it ended with " + describe_status(end())};
    text.append(bytes.data(), static_cast<size_t>(count));
  }
  end();
  std::string body = text.substr(1, text.size() - 2);
  return text[0] == kAnswerMark ? Outcome{.answer = std::move(body)} : Outcome{.problem = std::move(body)};
}

}  // namespace mpitune
