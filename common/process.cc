#include "common/process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "common/clock.h"
#include "common/error.h"
#include "common/fd.h"
#include "common/files.h"

// glibc's other name for clone. TSan takes a call by the usual name for a fork, and stops following the caller's locks.
extern "C" int __clone(int (*body)(void*), void* stack, int flags, void* argument, ...);

namespace mpitune {
namespace {

class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t every;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// A process that shares our memory until it execs: fork would run the program's atfork handlers and copy its page
// tables. So everything is prepared here, and the child only makes system calls.
class Launch {
 public:
  explicit Launch(const Command& command)
      : arguments_(command.arguments),
        variables_(assignments(command.environment)),
        death_signal_(command.death_signal) {
    constexpr int kClear = 10;  // above every number that a command asks for
    const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
    std::map<int, int> wanted = {{0, null.get()}, {1, null.get()}, {2, null.get()}};
    for (const auto& [number, fd] : command.descriptors) wanted[number] = fd;
    for (const auto& [number, fd] : wanted) {
      descriptors_.emplace_back(number, Fd(fcntl(fd, F_DUPFD_CLOEXEC, kClear)));
      if (!descriptors_.back().second) throw_errno("cannot start " + arguments_[0]);
    }
  }

  pid_t start_child() {
    parent_ = getpid();
    return checked(clone_into(&exec, stacks_[0], SIGCHLD));
  }

  void start_orphan() {
    // A child with no exit signal is invisible to wait(), but exec would restore the signal: hence the go-between.
    const pid_t go_between = clone_into(&exec_grandchild, stacks_[1], 0);
    if (go_between > 0) TEMP_FAILURE_RETRY(waitpid(go_between, nullptr, __WCLONE));
    checked(go_between);
  }

 private:
  using Stack = std::vector<char>;

  pid_t clone_into(int (*body)(void*), Stack& stack, int exit_signal) {
    const AllSignalsBlocked blocked;
    const pid_t pid = __clone(body, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | exit_signal, this);
    if (pid < 0) error_ = errno;
    return pid;
  }

  pid_t checked(pid_t pid) {
    if (error_ == 0) return pid;
    if (pid > 0 && parent_ != 0) waitpid(pid, nullptr, 0);
    throw_errno("cannot start " + arguments_[0], error_);
  }

  static int exec_grandchild(void* self) {
    auto& launch = *static_cast<Launch*>(self);
    launch.clone_into(&exec, launch.stacks_[0], SIGCHLD);
    return 0;
  }

  [[gnu::no_sanitize_thread]] static int exec(void* self) {
    auto& launch = *static_cast<Launch*>(self);
    if (launch.parent_ == 0) {
      setsid();
    } else {
      // It leaves its parent's group, through which it can be reached, only when it is sure to die with the parent.
      prctl(PR_SET_PDEATHSIG, launch.death_signal_);
      if (getppid() != launch.parent_) return 1;
      setpgid(0, 0);
      reset_signals();
    }
    for (const auto& [number, fd] : launch.descriptors_) dup2(fd.get(), number);
#ifdef SYS_close_range
    // The launcher waits for pipes that the rank has inherited, and the new program may hang before it closes them.
    if (launch.parent_ == 0) syscall(SYS_close_range, launch.descriptors_.back().first + 1, ~0U, 0);
#endif
    // In an orphan, signals stay blocked until the new program resets them: the handlers here are the rank's.
    execve(launch.argv_[0], launch.argv_.data(), launch.envp_.data());
    launch.error_ = errno;
    return 127;
  }

  Strings arguments_;
  Strings variables_;
  int death_signal_;
  std::vector<char*> argv_ = pointers_to(arguments_);
  std::vector<char*> envp_ = pointers_to(variables_);
  std::vector<std::pair<int, Fd>> descriptors_;
  std::array<Stack, 2> stacks_ = {Stack(size_t{32} << 10U), Stack(size_t{32} << 10U)};
  pid_t parent_ = 0;
  int error_ = 0;
};

}  // namespace

void spawn_detached(const Command& command) { Launch(command).start_orphan(); }

Child::Child(const Command& command) : pid_(Launch(command).start_child()) {}

std::optional<int> Child::wait(double seconds) {
  Stopwatch waited;
  const Fd exits(status_ || seconds <= 0 ? -1 : static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  for (; !status_; wait_readable(exits.get(), 0.01)) {
    siginfo_t ended{};
    // Left unreaped for a moment, so that the group's id cannot be reused before the group is killed.
    if (waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0) {
      ::kill(-pid_, SIGKILL);
      int status = 0;
      waitpid(pid_, &status, 0);
      status_ = status;
    }
    if (status_ || waited.seconds() >= seconds) break;
  }
  return status_;
}

void Child::kill() {
  if (status_) return;
  ::kill(-pid_, SIGKILL);
  wait(2);  // a process stuck in a driver may never go
}

std::string describe_status(int status) {
  if (WIFSIGNALED(status)) return fmt::format("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return fmt::format("exit status {}", WEXITSTATUS(status));
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) std::signal(number, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

void close_descriptors_from(int first) {
  for (const auto& name : list_folder("/proc/self/fd")) {
    if (const auto fd = parse_integer(name); fd && *fd >= first) close(static_cast<int>(*fd));
  }
}

void allow_many_descriptors() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void forbid_core_dumps() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
}

void ignore_job_signals() {
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
}

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers;
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::thread start_quiet_thread(std::function<void()> body) {
  const AllSignalsBlocked blocked;
  return std::thread([body = std::move(body)] {
    try {
      body();
    } catch (const std::exception&) {
      // Each body's other side notices by itself that the thread has gone.
    }
  });
}

}  // namespace mpitune
