#include "tools/run/foreground.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstring>

#include "common/clock.h"
#include "common/error.h"
#include "common/files.h"
#include "common/log.h"
#include "common/process.h"
#include "platform/processes.h"

namespace mpitune {
namespace {

bool is_pending(pid_t pid, int number) {
  const uint64_t pending = std::strtoull(process_status(pid, "ShdPnd").c_str(), nullptr, 16);
  return ((pending >> static_cast<unsigned>(number - 1)) & 1U) != 0;
}

}  // namespace

// It inherits our blocked signals, so what it is sent stays pending, where /proc shows it. It is another program so
// that whoever signals us by name does not reach it too.
void GroupWitness::start() {
  auto [ours, theirs] = socket_pair();
  pid_ = fork();
  if (pid_ == 0) {
    dup2(theirs.get(), STDIN_FILENO);
    dup2(theirs.get(), STDOUT_FILENO);
    dup2(theirs.get(), STDERR_FILENO);
    execl("/bin/cat", "cat", nullptr);
    ours.reset();
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) > 0;) continue;
    _exit(0);
  }
  lifeline_ = std::move(ours);
}

void GroupWitness::stop() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(std::exchange(pid_, -1), nullptr, 0);
}

bool GroupWitness::also_got(int number) {
  // A scheduler signals a job's processes one by one.
  if (!is_pending(pid_, number)) sleep_seconds(0.05);
  if (!is_pending(pid_, number)) return false;
  stop();  // nothing else clears the signal
  start();
  return true;
}

Foreground::Foreground(const Invocation& invocation) {
  sigemptyset(&taken_);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGABRT, SIGURG, SIGXCPU,
                           SIGTSTP, SIGCONT, SIGCHLD})
    sigaddset(&taken_, number);
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&taken_, number);
  sigprocmask(SIG_BLOCK, &taken_, &mask_before_);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, there is no status to wait for
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw_errno("cannot start " + invocation.words[0]);
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // the one signal that we cannot pass on
    if (getppid() != parent) _exit(1);
    std::signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
    become(invocation);
  }
  witness_.emplace();
}

void Foreground::pass_on(const siginfo_t& signal) {
  const int number = signal.si_signo;
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  if ((number == SIGINT || number == SIGTERM) && action.sa_handler != SIG_IGN) asked_to_end_ = number;
  if (number == SIGTSTP || number == SIGCONT) asked_to_stop_ = number == SIGTSTP;
  const bool reached_group = witness_ && witness_->also_got(number);
  if (!reached_group || getpgid(pid_) != getpgrp()) kill(pid_, number);
}

std::optional<int> Foreground::attend(double seconds) {
  const timespec limit{static_cast<time_t>(seconds), static_cast<long>(seconds * 1e9) % 1'000'000'000};
  siginfo_t signal{};
  if (sigtimedwait(&taken_, &signal, &limit) > 0 && signal.si_signo != SIGCHLD) pass_on(signal);
  int status = 0;
  const pid_t changed = waitpid(pid_, &status, WNOHANG | (asked_to_stop_ ? WUNTRACED : 0));
  if (changed < 0) return W_EXITCODE(1, 0);  // it ended while its stack was being read, which took the status
  if (changed == 0) return std::nullopt;
  if (!WIFSTOPPED(status)) return status;
  // Some launchers stop at Ctrl-Z, and some only stop their ranks. The shell must see what it would have seen.
  raise(SIGSTOP);
  return std::nullopt;
}

void Foreground::step_back() {
  witness_.reset();
  const timespec at_once{};
  while (sigtimedwait(&taken_, nullptr, &at_once) > 0) continue;  // those were meant for the child
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

void become(const Invocation& invocation) {
  Strings words = invocation.words;
  Strings variables = assignments(invocation.environment);
  execvpe(words[0].c_str(), pointers_to(words).data(), pointers_to(variables).data());
  const int error = errno;
  log_line(fmt::format("error: cannot run {}: {}", printable(words[0]), std::strerror(error)));
  _exit(error == ENOENT ? 127 : 126);  // as a shell does
}

void exit_like(int status) {
  if (WIFSIGNALED(status)) {
    forbid_core_dumps();
    std::signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
  }
  _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

}  // namespace mpitune
